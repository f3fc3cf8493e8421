// `transform`: the root of the canonical distance from each row to each center. Launched by
// src/backends/cuda/assign/measure.cu.
#pragma once

#include <cstdint>

#include "kernels/cuda/subwarp.cuh"
#include "kernels/cuda/views.hpp"

namespace warpmeans::cuda {

/// `distances` starts at the range's first row, and has the output type of the rows.
static __global__ void __launch_bounds__(block_threads, subwarp_min_blocks)
    transform_rows(Rows rows, RowRange range, const double* centers, int k, void* distances) {
  const Subwarp subwarp(rows.cols);
  for (std::int64_t item = subwarp.in_grid(); item < range.size() * k; item += subwarp.per_grid()) {
    const double square =
        subwarp.row_to(rows, range.begin + item / k, centers + item % k * rows.cols);
    if (!subwarp.is_leader()) continue;
    if (rows.type == ElementType::float64) {
      static_cast<double*>(distances)[item] = sqrt(square);
    } else {
      static_cast<float*>(distances)[item] = static_cast<float>(sqrt(square));
    }
  }
}

}  // namespace warpmeans::cuda
