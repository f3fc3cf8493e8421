// The sums over a column from which preprocessing steps are fitted.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/common/columns/step_formulas.hpp"

namespace warpmeans {

/// What a value passes through before it is summed.
enum class Curve : std::uint8_t { identity, signed_logarithm, yeo_johnson };

/// A column's terms are (curve(x) - origin) * unit. An origin near the mean keeps the variance from
/// canceling, and a unit near 1 / range keeps the squares from overflowing or vanishing.
struct ColumnScaling {
  double origin = 0;
  double unit = 1;
  double lambda = 1;
};

WM_SHARED double along_curve(Curve curve, double x, double lambda) {
  switch (curve) {
    case Curve::signed_logarithm: return copysign(log_one_plus(fabs(x)), x);
    case Curve::yeo_johnson: return yeo_johnson(x, lambda);
    default: return x;
  }
}

/// Over the values that are not missing. The extremes are those of the values themselves.
struct ColumnSums {
  double count = 0;
  double sum = 0;
  double squares = 0;
  double min = HUGE_VAL;
  double max = -HUGE_VAL;

  WM_SHARED void add(Curve curve, double x, const ColumnScaling& scaling) {
    const double scaled = (along_curve(curve, x, scaling.lambda) - scaling.origin) * scaling.unit;
    const double term = is_missing(x) ? 0.0 : scaled;
    merge({is_missing(x) ? 0.0 : 1.0, term, term * term, x, x});
  }

  WM_SHARED void merge(const ColumnSums& other) {
    count += other.count;
    sum += other.sum;
    squares += other.squares;
    min = other.min < min ? other.min : min;
    max = other.max > max ? other.max : max;
  }
};

/// What a value is ranked by: missing ones come last, and the two zeros are one.
WM_SHARED double rank_value(double x) { return is_missing(x) ? infinite() : x + 0.0; }

}  // namespace warpmeans
