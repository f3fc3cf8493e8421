// The error bound of the float16 screens. It is the quantization bound of filter-and-refine search:
// Cauchy-Schwarz on the measured residuals, plus the tensor cores' accumulation error.
//
// Let x and c be a row and a center, centered and scaled, and x' and c' their float16 copies. As
// |x - c|^2 = |x|^2 + 2 t with t = |c|^2 / 2 - x.c, the nearest center has the least t. The tensor
// cores add -x'.c' to a starting value.
//
// - By Cauchy-Schwarz, |x.c - x'.c'| <= |x - x'| |c| + |x'| |c - c'|. Both residuals are measured.
//   Give each center the size w = max(|c|, |c - c'| / h), where h = 2^-12 is a usual ratio of
//   residual to length. Then this is at most (|x - x'| + h |x'|) w.
// - Each mma errs by kMmaRelativeError times the magnitudes it adds, which are within
//   |c|^2 / 2 + |x'| |c'|; no copy is subnormal. Writing a label into a score's last seven bits
//   costs as much as eight more mma, and the starting value is rounded twice. Call the total
//   factor g.
//
// So the error is at most e = a w + g |c|^2 / 2, where a = |x - x'| + (h + g) |x'| belongs to the
// row. The screen starts from |c|^2 / 2 - e: each score is at most t, and at least t - 2 e. Since e
// is per center, a far center costs the others nothing. Terms of second order are below 2^-8 of e,
// as g < 2^-8.9, and `spare` covers them.
#pragma once

#include <cmath>

#include "kernels/common/portable.hpp"
#include "kernels/cuda/assign/hamerly_bound.hpp"
#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/views.hpp"

namespace warpmeans::cuda {

/// Rounds a vector to float16 a value at a time, and sums its squared length and squared residual.
struct HalfRounding {
  double square = 0;
  double residual = 0;

  /// A value that float16 cannot hold as a normal number becomes 0, and so is all residual.
  WM_SHARED __half round(double value) {
    const auto narrowed = static_cast<float>(value);
    const bool normal = fabsf(narrowed) >= 0x1p-14F && fabsf(narrowed) <= 65504;
    const __half copy = __float2half_rn(normal ? narrowed : 0.0F);
    const double lost = value - static_cast<double>(__half2float(copy));
    square += value * value;
    residual += lost * lost;
    return copy;
  }
};

/// What the bound needs of a row, in the letters of the derivation.
struct alignas(8) RowTerms {
  /// a. Infinite for a row too long to screen.
  float error;
  /// |x|^2.
  float square;
};

struct alignas(8) CenterTerms {
  /// (1 - g) |c|^2 / 2.
  float base;
  /// w.
  float size;
};

class HalfBound {
 public:
  static constexpr int max_cols = 1 << 14;
  static constexpr int label_bits = 7;

  HalfBound() = default;

  /// `padded_cols` counts the zeros that the kernel multiplies too.
  explicit HalfBound(int padded_cols)
      : sum_error_((static_cast<float>(padded_cols) / 16 + 8.125F) * kMmaRelativeError * spare) {}

  /// Serves for padding, and for any center longer than 2^40, whose t is above 2^78.9.
  WM_SHARED static CenterTerms far_center() { return {0x1p78F, 0}; }

  [[nodiscard]] WM_SHARED RowTerms row_terms(HalfRounding row) const {
    if (!(row.square <= 0x1p60)) return {INFINITY, INFINITY};
    const double residual = sqrt(row.residual);
    const double copy_length = sqrt(row.square) + residual;
    return {static_cast<float>((residual + (usual_ratio + sum_error_) * copy_length) * spare),
            static_cast<float>(row.square)};
  }

  [[nodiscard]] WM_SHARED CenterTerms center_terms(HalfRounding center) const {
    if (!(center.square <= 0x1p80)) return far_center();
    const double size = fmax(sqrt(center.square), sqrt(center.residual) / usual_ratio);
    return {static_cast<float>(center.square / 2 * (1.0 - sum_error_)), static_cast<float>(size)};
  }

  /// What the accumulator starts from.
  WM_SHARED static float start(float row_error, CenterTerms center) {
    return fmaf(-row_error, center.size, center.base);
  }

  /// A center whose score exceeds the cutoff is farther, in canonical distance, than `center`,
  /// which scored `score`. Infinite if the screen cannot tell. The last two terms cover the
  /// canonical distance's own error, and underflow.
  [[nodiscard]] WM_SHARED float cutoff(float score, RowTerms row, CenterTerms center) const {
    const float error = row.error * center.size + sum_error_ * spare * center.base;
    const float cutoff = score + (2 * error + (0x1p-36F * row.square + absolute_margin));
    return cutoff < 0x1p70F ? cutoff : INFINITY;
  }

  /// An estimate of `cutoff` that needs no center's terms, and errs high. By the triangle
  /// inequality, |c|^2 <= 2 |x|^2 + 2 |x - c|^2 = 4 (|x|^2 + t).
  [[nodiscard]] __device__ __forceinline__ float estimate_cutoff(float score, RowTerms row) const {
    const float square = 4 * fabsf(row.square + score);
    return score + (2 * row.error * sqrt_approx(square) + 2 * sum_error_ * square);
  }

  /// At most the distance to a center with this score or a higher one, with the margins of
  /// hamerly_bound.hpp. Never NaN.
  WM_SHARED static float lower(float score, RowTerms row) {
    return sqrtf(fmaxf(row.square + 2 * score - doubt(row), 0)) * (1 - relative_margin);
  }

  /// At least the distance to the center whose `cutoff` this is, likewise.
  WM_SHARED static float upper(float cutoff, RowTerms row) {
    return sqrtf(row.square + 2 * cutoff + doubt(row)) * (1 + relative_margin);
  }

 private:
  static constexpr double usual_ratio = 0x1p-12;
  static constexpr float spare = 1 + 0x1p-6F;

  WM_SHARED static float doubt(RowTerms row) {
    return row.square * relative_margin + 2 * absolute_margin;
  }

  /// g.
  float sum_error_ = 0;
};

}  // namespace warpmeans::cuda
