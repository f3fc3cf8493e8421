// How the caller's weights become `Rows::weights`.
#pragma once

#include <cstdint>

#include "kernels/common/portable.hpp"

namespace warpmeans {

struct WeightPlan {
  /// The block's rows of positive weight.
  std::int64_t rows;
  /// If true, the positive weights of all blocks are equal and `Rows::weights` stays null.
  bool equal;
  /// Brings the largest weight into [1, 2), so that products with it cannot overflow.
  int exponent;

  [[nodiscard]] WM_SHARED double scaled(double weight) const {
    const double result = times_power_of_two(weight, exponent);
    return result > 0 ? result : 0x1p-1074;
  }
};

}  // namespace warpmeans
