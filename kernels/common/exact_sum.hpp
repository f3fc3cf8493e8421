// Sums of float64 values that are exact, and so the same in any order.
//
// A sum is an array of 64-bit limbs; limb i counts units of 2^(low + 32 i). Each value adds less
// than 2^32 to a limb, so 2^31 - 1 values cannot overflow one; more need `carry_limbs` between
// them. Any way of splitting values over the limbs, and any layout that holds them, reads back as
// the same bits.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/common/portable.hpp"

namespace warpmeans {

inline constexpr int limb_bits = 32;

struct SumLayout {
  int low;
  int limbs;
};

/// Holds every finite float64.
inline constexpr int full_low = -1080;
inline constexpr int full_limbs = 66;
WM_SHARED SumLayout full_layout() { return {full_low, full_limbs}; }

/// The bits that a set of values can occupy: multiples of 2^low that are below 2^high.
struct BitRange {
  int low = 0;
  int high = 1;
};

/// For values of `precision` significant bits, given their extreme nonzero magnitudes.
WM_SHARED BitRange bit_range(double smallest, double largest, int precision) {
  if (largest == 0) return {};
  return {exponent_of(smallest) + 1 - precision, exponent_of(largest) + 1};
}

WM_SHARED BitRange product_range(BitRange a, BitRange b) {
  return {a.low + b.low, a.high + b.high};
}

/// The fewest limbs of the full layout that hold `range`. All layouts share its limb boundaries.
WM_SHARED SumLayout layout_for(BitRange range) {
  const int first = range.low > full_low ? (range.low - full_low) / limb_bits : 0;
  const int low = full_low + first * limb_bits;
  return {low, range.high > low ? (range.high - low + limb_bits - 1) / limb_bits : 1};
}

/// Calls add(limb, digit) for each of the at most three nonzero digits of `value`.
template <class Add>
WM_SHARED void for_each_digit(double value, SumLayout layout, Add&& add) {
  if (value == 0) return;
  const auto bits = cast_bits<std::uint64_t>(value);
  constexpr std::uint64_t hidden_bit = std::uint64_t{1} << 52;
  std::uint64_t mantissa = (bits & (hidden_bit - 1)) | ((bits << 1 >> 53) != 0 ? hidden_bit : 0);
  int shift = exponent_of(value) - 52 - layout.low;
  if (shift < 0) {  // the layout holds the value, so these bits are zeros
    mantissa >>= -shift;
    shift = 0;
  }
  const int limb = shift / limb_bits;
  const std::uint64_t upper = mantissa >> (limb_bits - shift % limb_bits);
  const std::int64_t digits[] = {static_cast<std::uint32_t>(mantissa << shift % limb_bits),
                                 static_cast<std::uint32_t>(upper),
                                 static_cast<std::int64_t>(upper >> limb_bits)};
  for (int i = 0; i < 3; ++i) {
    if (digits[i] != 0) add(limb + i, value < 0 ? -digits[i] : digits[i]);
  }
}

/// The same for weight * value. The product's rounding error is added too, so it is exact.
template <class Add>
WM_SHARED void for_each_product_digit(double weight, double value, SumLayout layout, Add&& add) {
  const double product = weight * value;
  for_each_digit(product, layout, add);
  if (weight != 1.0 && weight != -1.0) for_each_digit(fma(weight, value, -product), layout, add);
}

/// Leaves every limb but the top one within 2^31 of 0, and the sum as it was. The layout must hold
/// the sum, not just its terms. The limbs lie `stride` apart.
WM_SHARED void carry_limbs(std::int64_t* limbs, int count, std::int64_t stride = 1) {
  for (int limb = 0; limb + 1 < count; ++limb) {
    const std::int64_t digit = limbs[limb * stride] << limb_bits >> limb_bits;
    limbs[(limb + 1) * stride] += (limbs[limb * stride] - digit) >> limb_bits;
    limbs[limb * stride] = digit;
  }
}

/// (high + low) * 2^exponent, with at least 85 correct bits.
struct WideReal {
  double high;
  double low;
  int exponent;
};

/// Reads a sum whose limbs lie `stride` apart.
WM_SHARED WideReal read_sum(const std::int64_t* limbs, SumLayout layout, std::int64_t stride = 1) {
  // Carrying leaves digits in [-2^31, 2^31), which depend on the total alone. Keep the top four.
  // There are no branches, so that a loop over sums vectorizes.
  double recent[3] = {};
  double top[4] = {};
  std::int64_t top_limb = 0;
  std::int64_t carry = 0;
  for (int limb = 0; limb < layout.limbs + 2; ++limb) {
    if (limb < layout.limbs) carry += limbs[limb * stride];
    const std::int64_t digit = carry << limb_bits >> limb_bits;
    carry = (carry - digit) >> limb_bits;
    const auto value = static_cast<double>(digit);
    top[3] = digit != 0 ? recent[2] : top[3];
    top[2] = digit != 0 ? recent[1] : top[2];
    top[1] = digit != 0 ? recent[0] : top[1];
    top[0] = digit != 0 ? value : top[0];
    top_limb = digit != 0 ? limb : top_limb;
    recent[2] = recent[1];
    recent[1] = recent[0];
    recent[0] = value;
  }
  const double second = top[1] * 0x1p-32;
  const double head = top[0] + second;
  const double tail = (second - (head - top[0])) + (top[2] * 0x1p-64 + top[3] * 0x1p-96);
  const double high = head + tail;
  return {high, tail - (high - head), layout.low + static_cast<int>(top_limb) * limb_bits};
}

WM_SHARED WideReal wide_count(std::int64_t count) { return {static_cast<double>(count), 0, 0}; }

WM_SHARED double to_double(WideReal value) {
  return times_power_of_two(value.high, value.exponent);
}

/// sum / weight, with one correction step that brings it within one rounding of the true ratio.
WM_SHARED double mean_of(WideReal sum, WideReal weight) {
  const double ratio = sum.high / weight.high;
  const double remainder = fma(-ratio, weight.high, sum.high) + (sum.low - ratio * weight.low);
  return times_power_of_two(ratio + remainder / weight.high, sum.exponent - weight.exponent);
}

/// One sum over the full layout, for inertia.
struct ExactSum {
  std::int64_t limbs[full_limbs] = {};

  WM_SHARED void add(double value) {
    for_each_digit(value, full_layout(),
                   [&](int limb, std::int64_t digit) { limbs[limb] += digit; });
  }

  WM_SHARED void add(const ExactSum& other) {
    for (int limb = 0; limb < full_limbs; ++limb) limbs[limb] += other.limbs[limb];
  }

  /// A top limb that is capped still reads as infinity.
  void carry() {
    carry_limbs(limbs, full_limbs);
    limbs[full_limbs - 1] = std::min(limbs[full_limbs - 1], std::int64_t{1} << 30);
  }

  [[nodiscard]] WM_SHARED double value() const {
    // Most limbs are zero, and leaving those at the ends out changes no bit.
    int first = 0;
    int end = full_limbs;
    while (first + 1 < end && limbs[first] == 0) ++first;
    while (end - 1 > first && limbs[end - 1] == 0) --end;
    return to_double(read_sum(limbs + first, {full_low + first * limb_bits, end - first}));
  }
};

}  // namespace warpmeans
