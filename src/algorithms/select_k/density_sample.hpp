// A sample of the rows in which density can be judged by counting.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "algorithms/lloyd/lloyd.hpp"

namespace warpmeans::core {

struct DensitySample {
  int cols;
  /// Row-major. Counts, ratings and rounded values have a valley between any two of them, so such
  /// values are spread evenly over the steps between them.
  std::vector<double> values;
  std::vector<double> weights;
  /// How often a row occurs, on average. Copies are no further evidence.
  double copies = 1;

  [[nodiscard]] std::size_t rows() const { return weights.size(); }
  [[nodiscard]] const double* row(std::size_t i) const { return &values[i * cols]; }
};

/// Enough rows to judge the clusters of `finest`, however small some are.
DensitySample draw_density_sample(Dataset& data, const Solution& finest, std::uint64_t key);

/// Whether the distinct rows, which are the centers of an `exact` fit, look like counts or rounded
/// values: four or more that fill a third of a grid, and of which some are far commoner than
/// others.
bool is_coarsely_recorded(const Solution& exact, int cols);

/// The same on less evidence, as for ratings and flags: three or more that fill two thirds of a
/// grid, and are not all equally common.
bool may_be_coarsely_recorded(const Solution& exact, int cols);

}  // namespace warpmeans::core
