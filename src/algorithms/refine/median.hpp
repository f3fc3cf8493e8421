#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace warpmeans::core {

/// The value that would be at `rank` if they were sorted.
inline double order_statistic(std::vector<double>& values, std::int64_t rank) {
  std::nth_element(values.begin(), values.begin() + rank, values.end());
  return values[rank];
}

/// The middle one of some values, or one of the middle two.
inline double lower_median(std::vector<double> values) {
  return order_statistic(values, (std::ssize(values) - 1) / 2);
}

inline double upper_median(std::vector<double> values) {
  return order_statistic(values, std::ssize(values) / 2);
}

}  // namespace warpmeans::core
