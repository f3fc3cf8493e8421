// The distance from a row to its own center, for the kernels of inertia, ranking and seeding.
#pragma once

#include <cstdint>

#include "kernels/cuda/subwarp.cuh"
#include "kernels/cuda/views.hpp"

namespace warpmeans::cuda {

__device__ __forceinline__ double distance_to_center(const Subwarp& subwarp, const Pass& pass,
                                                     int model, std::int64_t row) {
  const std::int64_t cluster =
      pass.models.shapes[model].first + pass.labels.labels[model * pass.rows.count + row];
  return subwarp.row_to(pass.rows, row, pass.models.centers + cluster * pass.rows.cols);
}

}  // namespace warpmeans::cuda
