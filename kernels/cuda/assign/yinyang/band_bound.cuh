// The bounds that let a row pass over whole bands of centers.
//
// A band is a run of neighboring centers. Lengths are plain distances in the units of the float16
// screen, and each carries the margins of row_bound.hpp. These units are up to 2^7 finer than
// those, but d <= 2^14, so underflow costs 2^-63 at most.
//
// - A screening finds a row at least L from every center of a band. If no center of the band then
//   moves by more than m, the triangle inequality leaves L - m. The band keeps the running total of
//   m as its drift, and the row keeps L + drift as its floor.
// - It also finds the row within U of some center, its anchor. That center keeps the running total
//   of its moves as its path, and the row keeps U - path as its ceiling.
//
// While floor - drift > ceiling + path, every center of the band is farther than the anchor, in
// canonical distance too. Nothing here depends on the row's label, and the totals only grow. So a
// floor or a ceiling stays true however long ago it was written, and only loosens.
#pragma once

#include "kernels/common/portable.hpp"
#include "kernels/cuda/assign/row_bound.hpp"
#include "kernels/cuda/simt.cuh"

namespace warpmeans::cuda {

/// Rounded down, which also keeps it finite.
WM_SHARED __half band_floor(float lower, float drift) {
  return __float2half_rd((lower + drift) * (1 - relative_margin));
}

/// Rounded up. The difference may cancel, so its margin follows the terms.
WM_SHARED float anchor_ceiling(float upper, float path) {
  return (upper - path) + (upper + path) * relative_margin;
}

/// At most the distance to any center of the band, now.
WM_SHARED float distance_to_band(__half floor, float drift) {
  return (__half2float(floor) - drift) * (1 - relative_margin);
}

/// At least the distance to the anchor, now.
WM_SHARED float distance_to_anchor(float ceiling, float path) {
  return (ceiling + path) * (1 + relative_margin);
}

/// False for NaN, which stands for a bound that was never written.
WM_SHARED bool band_is_out(float to_band, float to_anchor) { return to_band > to_anchor; }

}  // namespace warpmeans::cuda
