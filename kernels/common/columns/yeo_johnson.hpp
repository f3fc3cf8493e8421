// The Yeo-Johnson transform, on a logarithm and an exponential whose bits are the same everywhere.
// Nothing here branches or converts between integers and floats, so loops over it vectorize.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/common/portable.hpp"

namespace warpmeans {

WM_SHARED double infinite() { return cast_bits<double>(std::uint64_t{0x7ff} << 52); }

namespace series {

/// ln 2 in two parts. The first has 32 bits, so its product with an exponent is exact.
inline constexpr double ln2_high = 0x1.62e42feep-1;
inline constexpr double ln2_low = 0x1.a39ef35793c76p-33;

/// The sum of this and a small number is rounded to an integer, which lies in its low bits.
inline constexpr double integer_carrier = 0x1.8p52;

/// first + x * (second + x * (...)).
template <class... Rest>
WM_SHARED double polynomial([[maybe_unused]] double x, double first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return first + x * polynomial(x, rest...);
  }
}

}  // namespace series

/// ln(1 + x) for x from above -1 to 1e300, within 4 units in the last place.
WM_SHARED double log_one_plus(double x) {
  // 1 + x = 2^k (1 + f), with 1 + f between the roots of 1/2 and 2. What the sum lost returns in f.
  const double sum = 1 + x;
  const std::uint64_t field = cast_bits<std::uint64_t>(sum * 0x1.6a09e667f3bcdp0) >> 52;
  const double k = cast_bits<double>(cast_bits<std::uint64_t>(series::integer_carrier) + field) -
                   (series::integer_carrier + 1023);
  const double shrink = cast_bits<double>((2046 - field) << 52);
  const double f = (sum * shrink - 1) + (x - (sum - 1)) * shrink;
  // ln(1 + f) = 2 atanh(s) = f - s f + 2 s^3 (1/3 + s^2/5 + ...). As s^2 < 0.0295, the first term
  // left out is below 0.0295^10 / 21 = 2.4e-17 of the result.
  const double s = f / (2 + f);
  const double z = s * s;
  const double tail = z * series::polynomial(z, 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13,
                                             2. / 15, 2. / 17, 2. / 19);
  return k * series::ln2_high + (f - (s * (f - tail) - k * series::ln2_low));
}

/// e^x - 1, within 4 units in the last place. Infinite above 709.
WM_SHARED double exp_minus_one(double x) {
  // x = k ln 2 + r. As |r| < 0.347, the first term left out is below 0.347^13 / 14! = 1.3e-17 of r.
  const double held = x < -40 ? -40 : x;
  const double carried = held * 0x1.71547652b82fep0 + series::integer_carrier;
  const double k = carried - series::integer_carrier;
  const double r = (held - k * series::ln2_high) - k * series::ln2_low;
  const double tail =
      series::polynomial(r, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320,
                         1. / 362880, 1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800);
  const double grow = cast_bits<double>((cast_bits<std::uint64_t>(carried) + 1023) << 52);
  const double result = grow * (r + r * r * tail) + (grow - 1);
  return x > 709 ? infinite() : result;
}

/// Below this, (e^(p y) - 1) / p and ln(1 + p y) / p round to y wherever e^y is finite.
inline constexpr double negligible_exponent = 0x1p-70;

/// ((1 + |x|)^p - 1) / p with the sign of x, where p is lambda, or 2 - lambda for a negative x.
WM_SHARED double yeo_johnson(double x, double lambda) {
  const double p = x < 0 ? 2 - lambda : lambda;
  const double logarithm = log_one_plus(fabs(x));
  const double powered = exp_minus_one(p * logarithm) / p;
  return copysign(fabs(p) < negligible_exponent ? logarithm : powered, x);
}

/// Infinite for a y that the transform does not reach.
WM_SHARED double inverse_yeo_johnson(double y, double lambda) {
  const double p = y < 0 ? 2 - lambda : lambda;
  const double product = p * fabs(y);
  const double rooted = log_one_plus(product) / p;
  const double x = copysign(exp_minus_one(fabs(p) < negligible_exponent ? fabs(y) : rooted), y);
  return ((product > -1) & (product <= 1e300)) ? x : infinite();
}

}  // namespace warpmeans
