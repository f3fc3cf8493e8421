// The root of the canonical distance from each row to each center.
#pragma once

#include <cstdint>

#include "kernels/cuda/team.cuh"
#include "kernels/cuda/views.hpp"

namespace warpmeans::cuda {

/// `distances` starts at the range's first row, and has the output type of the rows.
static __global__ void __launch_bounds__(block_threads, team_min_blocks)
    transform_rows(Rows rows, RowRange range, const double* centers, int k, void* distances) {
  const Team team(rows.cols);
  for (std::int64_t item = team.in_grid(); item < range.size() * k; item += team.per_grid()) {
    const double square = team.row_to(rows, range.begin + item / k, centers + item % k * rows.cols);
    if (!team.leads()) continue;
    if (rows.type == ElementType::float64) {
      static_cast<double*>(distances)[item] = sqrt(square);
    } else {
      static_cast<float*>(distances)[item] = static_cast<float>(sqrt(square));
    }
  }
}

}  // namespace warpmeans::cuda
