// The group filter of Yinyang k-means (Ding et al., 2015), which lets a row skip whole groups of
// neighboring centers. As in hamerly_bound.hpp, the bounds are updated lazily, through drifts.
//
// Lengths are plain distances in the units of the float16 screen, and each carries the margins of
// hamerly_bound.hpp. These units are up to 2^7 finer than those, but d <= 2^14, so underflow costs
// 2^-63 at most.
//
// - A screen finds a row at least L from every center of a group. If no center of the group then
//   moves by more than m, the triangle inequality leaves L - m. The group's drift is the running
//   total of m. The row stores L + drift, and subtracts the current drift to read its lower bound.
// - The screen also finds the row within U of some center. That center's drift is the running total
//   of its own moves. The row stores U - drift, and adds the current drift to read its upper bound.
//
// While the lower bound exceeds the upper, every center of the group is farther than that center,
// in canonical distance too. Nothing here depends on the row's label, and drifts only grow. So a
// stored bound stays true however long ago it was written, and only loosens.
#pragma once

#include "kernels/common/portable.hpp"
#include "kernels/cuda/assign/hamerly_bound.hpp"
#include "kernels/cuda/ptx.cuh"

namespace warpmeans::cuda {

/// Rounded down, which also keeps it finite.
WM_SHARED __half stored_lower_bound(float lower, float drift) {
  return __float2half_rd((lower + drift) * (1 - relative_margin));
}

/// Rounded up. The difference may cancel, so its margin follows the terms.
WM_SHARED float stored_upper_bound(float upper, float center_drift) {
  return (upper - center_drift) + (upper + center_drift) * relative_margin;
}

/// At most the current distance to any center of the group.
WM_SHARED float current_lower_bound(__half lower_bound, float drift) {
  return (__half2float(lower_bound) - drift) * (1 - relative_margin);
}

/// At least the current distance to the center for which the bound was stored.
WM_SHARED float current_upper_bound(float stored, float center_drift) {
  return (stored + center_drift) * (1 + relative_margin);
}

/// False for NaN, which stands for a bound that was never written.
WM_SHARED bool group_is_filtered(float to_group, float to_center) { return to_group > to_center; }

}  // namespace warpmeans::cuda
