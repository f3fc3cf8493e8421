// What each preprocessing step does to a value. A result is NaN if it is missing, and infinite if
// it or its input is at fault, so that one test of the output finds every fault.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/common/columns/yeo_johnson.hpp"
#include "kernels/common/rows.hpp"

namespace warpmeans {

enum class Formula : std::uint8_t { fill, clip, subtract, scale, unscale, power, unpower };

/// One column's parameters.
struct Coefficients {
  /// The fill, the low cap or the center.
  double first = 0;
  /// The high cap or the scale.
  double second = 1;
  double lambda = 1;
};

template <class Real>
WM_SHARED bool is_missing(Real value) {
  return std::isnan(value);
}

/// For a result that may not be missing.
template <class Real>
WM_SHARED Real required(Real result) {
  return is_missing(result) ? static_cast<Real>(infinite()) : result;
}

WM_SHARED double evaluate(Formula formula, double x, const Coefficients& c) {
  switch (formula) {
    case Formula::clip: return x < c.first ? c.first : x > c.second ? c.second : x;
    case Formula::subtract: return x - c.first;
    case Formula::scale: return (x - c.first) / c.second;
    case Formula::unscale: return x * c.second + c.first;
    case Formula::power: return (yeo_johnson(x, c.lambda) - c.first) / c.second;
    case Formula::unpower: return inverse_yeo_johnson(x * c.second + c.first, c.lambda);
    default: return x;
  }
}

WM_SHARED double map_value(Formula formula, double x, const Coefficients& c) {
  const double result = required(evaluate(formula, x, c));
  const double checked = fabs(x) <= max_magnitude ? result : infinite();
  return is_missing(x) ? (formula == Formula::fill ? c.first : x) : checked;
}

/// `scale` is the row's `unit_scale`, which is 0 if any value is NaN.
WM_SHARED double unit_length_value(double x, double scale) {
  return fabs(x) <= max_magnitude ? x * scale : infinite();
}

/// A projection's result is required(sum + offset). The sum starts at 0 and takes one such term for
/// each column in turn, where `centered` is the value under Formula::subtract. That value, the
/// weight and the offset are first rounded to the type of the result, in which the sum is taken.
template <class Sum, class Real>
WM_SHARED void add_product(Sum& sum, Real centered, const Sum& weight) {
  sum += centered * weight;
}

/// Rounds to the output type. Every missing value gets the same bits, which hardware does not give.
template <class Real>
WM_SHARED Real narrow_result(double result) {
  if constexpr (sizeof(Real) == sizeof(float)) {
    const auto rounded = static_cast<float>(result);
    return cast_bits<float>(is_missing(rounded) ? 0x7fc00000U : cast_bits<std::uint32_t>(rounded));
  } else {
    return cast_bits<double>(is_missing(result) ? std::uint64_t{0x7ff8} << 48
                                                : cast_bits<std::uint64_t>(result));
  }
}

/// Row-major results, in the backend's memory space.
struct StepOutput {
  void* data;
  bool is_float64;

  /// Returns false if the result is at fault.
  [[nodiscard]] WM_SHARED bool store(std::int64_t index, double result) const {
    return is_float64 ? store_as<double>(index, result) : store_as<float>(index, result);
  }

  template <class Real>
  [[nodiscard]] WM_SHARED bool store_as(std::int64_t index, double result) const {
    const Real rounded = narrow_result<Real>(result);
    static_cast<Real*>(data)[index] = rounded;
    return std::fabs(rounded) != static_cast<Real>(infinite());
  }
};

}  // namespace warpmeans
