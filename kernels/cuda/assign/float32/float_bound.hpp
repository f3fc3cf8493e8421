// The float32 screens' error bound: the standard forward error of a recursive sum (Higham,
// "Accuracy and Stability of Numerical Algorithms", chapter 4), with no cancellation.
//
// The screen holds a row and a center as float32 vectors x and c, and scores the pair by summing
// fma(x[j] - c[j], x[j] - c[j], sum). With u = 2^-24:
//
// - A term is rounded twice as a difference, once squared, and at most `cols` times in the sum. No
//   term is negative, so the score is within (1 +- u)^(cols + 2) of |x - c|^2, and its root within
//   a relative 0.54 (cols + 2) u of |x - c|, because cols * u <= 1/16.
// - Squares that underflow lose 2^-150 each, so under 2^-65 in the root. A score that overflows
//   stands for a distance above 2^63.
// - If making x or c rounded them, x is off by u |x| and c by u |c| <= u (|x| + |x - c|). That adds
//   2 u |x| and a relative u. The sum of magnitudes stands in for |x|: it is no smaller, but for
//   its own rounding, and if it overflows nothing is ruled out.
//
// The margins of hamerly_bound.hpp cover the small terms.
#pragma once

#include <cmath>

#include "kernels/common/portable.hpp"
#include "kernels/cuda/assign/hamerly_bound.hpp"

namespace warpmeans::cuda {

class FloatBound {
 public:
  FloatBound() = default;

  FloatBound(int cols, bool rounded)
      : relative_(0.54F * static_cast<float>(cols + 2) * 0x1p-24F + relative_margin),
        per_magnitude_(rounded ? 2.2F * 0x1p-24F : 0) {}

  /// Whether `row_error` depends on its argument.
  [[nodiscard]] WM_SHARED bool needs_magnitudes() const { return per_magnitude_ != 0; }

  /// The absolute error of a row's distances, given the sum of its magnitudes.
  [[nodiscard]] WM_SHARED float row_error(float magnitudes) const {
    return per_magnitude_ * magnitudes + absolute_margin;
  }

  /// The true distance lies between these two. Either may be NaN if the row's error is infinite.
  [[nodiscard]] WM_SHARED float upper(float score, float row_error) const {
    return (sqrtf(score) + row_error) * (1 + relative_);
  }

  [[nodiscard]] WM_SHARED float lower(float score, float row_error) const {
    return sqrtf(fminf(score, 0x1p126F)) * (1 - relative_) - row_error;
  }

  /// Whether the center with `score` is farther than `upper_bound`. False for NaN.
  [[nodiscard]] WM_SHARED bool rules_out(float score, float row_error, float upper_bound) const {
    return lower(score, row_error) > upper_bound;
  }

 private:
  float relative_ = 0;
  float per_magnitude_ = 0;
};

}  // namespace warpmeans::cuda
