// Silhouettes in float32, and the test that says which rows need float64 instead.
//
// Distances come from direct differences and no sum has a negative term, so the arithmetic errs
// only relatively: each backend keeps a mean distance within 70 u (u = 2^-24) in the worst case,
// and within a few u unless every rounding falls the same way. What remains is range, and the
// rounding of values that are not float32 to begin with. `trusted` rules on both, row by row.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/common/portable.hpp"
#include "kernels/common/rows.hpp"
#include "warpmeans/metric.hpp"

namespace warpmeans {

/// Moves and scales the rows, which changes no silhouette. The default changes nothing.
struct Scaling {
  /// By column. Null if the values are exact in float32, and so best left where they are.
  const double* origin = nullptr;
  /// A power of two.
  double scale = 1;

  [[nodiscard]] WM_SHARED double apply(double value, int col) const {
    return (origin != nullptr ? value - origin[col] : value) * scale;
  }

  /// A row's distance from the origin, or 0 if placing it rounds nothing. Here and in the kernels
  /// the cosine distance is not halved, because a common factor changes no silhouette.
  [[nodiscard]] WM_SHARED double norm(const Rows& rows, std::int64_t row, Metric metric) const {
    if (origin == nullptr) return 0;
    double sum = 0;
    for (int col = 0; col < rows.cols; ++col) {
      const double value = apply(rows.value(row, col), col);
      sum += metric == Metric::manhattan ? fabs(value) : value * value;
    }
    return metric == Metric::euclidean ? sqrt(sum) : sum;
  }
};

/// Whether a score from float32 distances stands. Let m be the larger of its two means.
///
/// Rounding: rows q and x move by at most u |q| and u |x| <= u (|q| + |q - x|), so a mean distance
/// near m moves by at most u (2 norm + m) <= 9 u m. For cosine, whose distance and norm are
/// squares, it is 2 u (2 sqrt(norm m) + m) <= 10 u m. With the arithmetic that makes 80 u for
/// each mean, and 160 u < 1e-5 for the score.
/// Underflow: 2^20 squares lose at most 2^-106, so a distance loses at most 2^-53 < u m.
/// Overflow: it takes a distance above 2^63, whose cluster has a mean above 2^32 > m. That mean
/// comes out infinite or NaN, and is rightly passed over; in the row's own cluster it fails here.
WM_SHARED bool trusted(double own_sum, std::int64_t own_size, double nearest_mean, double norm) {
  if (own_size < 2) return true;
  const double own_mean = own_sum / static_cast<double>(own_size - 1);
  const double larger = nearest_mean > own_mean ? nearest_mean : own_mean;
  return larger >= 0x1p-28 && larger <= 0x1p31 && norm <= 4 * larger;
}

}  // namespace warpmeans
