// Each model's inertia, the exact sum of weight * distance. Launched by
// src/backends/cuda/assign/measure.cu.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/labeled_rows.cuh"
#include "kernels/cuda/assign/screens.cuh"

namespace warpmeans::cuda {

/// Adds to one sum for each model.
static __global__ void __launch_bounds__(block_threads, subwarp_min_blocks)
    sum_inertia(Pass pass, ExactSum* inertias) {
  // Most rows meet in the same few limbs, so neighboring subwarps add to different copies.
  constexpr int copies = 16;
  __shared__ SharedSum limbs[full_limbs * copies];
  for (int cell = thread_rank(); cell < full_limbs * copies; cell += block_threads)
    limbs[cell] = {};
  __syncthreads();

  // Add each row's digits in shared memory.
  const BlockCoord coord(pass.models);
  const Subwarp subwarp(pass.rows.cols);
  for (std::int64_t row = pass.range.begin + coord.block * subwarp.per_block() + subwarp.in_block();
       row < pass.range.end; row += coord.blocks * subwarp.per_block()) {
    const double distance = distance_to_center(subwarp, pass, coord.model, row);
    if (!subwarp.is_leader()) continue;
    for_each_digit(pass.rows.weight(row) * distance, full_layout(),
                   [&](int limb, std::int64_t digit) {
                     limbs[limb * copies + subwarp.in_block() % copies].add(digit);
                   });
  }
  __syncthreads();

  // Merge the copies, with one global atomic for each limb.
  if (thread_rank() >= full_limbs) return;
  std::int64_t total = 0;
  for (int copy = 0; copy < copies; ++copy) total += limbs[thread_rank() * copies + copy].value();
  if (total != 0) add_global(&inertias[coord.model].limbs[thread_rank()], total);
}

}  // namespace warpmeans::cuda
