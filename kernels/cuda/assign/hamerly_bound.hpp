// Hamerly's bound ("Making k-means even faster", 2010), which lets every screen skip a row without
// reading its values. His upper and lower bound are kept as their difference, and updated lazily,
// so a row costs one float and no write while it is skipped.
//
// Lengths are plain distances, not squares, in the units of the float32 screen. A screen that finds
// a row within U of its center and at least L from every other gives it the bound gap L - U. When
// its center then moves by s and no center by more than m, the triangle inequality leaves L - U -
// (s + m). Each cluster keeps the running total of s + m as its drift, and each row keeps gap +
// drift as of its last screening, so the label holds while that exceeds the drift.
//
// Labels follow the canonical distance, whose root is off by a relative 2^-35 at most and, through
// underflow, by 2^-67 (the units are at least 2^-460). U, L and the moves all carry the margins
// below, which cover that and their own float32 roundings. So ties never hold.
#pragma once

#include <cmath>

#include "kernels/common/portable.hpp"

namespace warpmeans::cuda {

inline constexpr float relative_margin = 0x1p-21F;
inline constexpr float absolute_margin = 0x1p-60F;
inline constexpr int max_scale_exponent = 460;

/// At least the length of a move, given its canonical distance and the screen's scale.
WM_SHARED float move_length(double shift, double scale) {
  return static_cast<float>(sqrt(shift) * scale) * (1 + relative_margin) + absolute_margin;
}

/// Rounded up.
WM_SHARED float advance_drift(float drift, float own_move, float longest_move) {
  return (drift + (own_move + longest_move)) * (1 + relative_margin);
}

/// Rounded down wherever it can exceed the drift.
WM_SHARED float hamerly_bound(float bound_gap, float drift) {
  return (bound_gap + drift) * (1 - relative_margin);
}

/// A bound that holds at a finite `drift`, and fails after any `advance_drift`, which adds more
/// than the one unit in the last place that this does.
WM_SHARED float least_holding_bound(float drift) {
  return cast_bits<float>(cast_bits<unsigned>(drift) + 1);
}

/// False for NaN.
WM_SHARED bool label_holds(float bound, float drift) { return bound > drift; }

}  // namespace warpmeans::cuda
