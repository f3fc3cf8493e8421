// Sums weight * distance exactly, for every model.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/labeled_rows.cuh"
#include "kernels/cuda/assign/screens.cuh"

namespace warpmeans::cuda {

/// Adds to one sum for each model.
static __global__ void __launch_bounds__(block_threads, team_min_blocks)
    sum_inertia(Pass pass, ExactSum* inertias) {
  // Most rows meet in the same few limbs, so neighboring teams add to different copies.
  constexpr int copies = 16;
  __shared__ SharedSum limbs[full_limbs * copies];
  for (int cell = thread_rank(); cell < full_limbs * copies; cell += block_threads)
    limbs[cell] = {};
  __syncthreads();

  const Share share(pass.models);
  const Team team(pass.rows.cols);
  for (std::int64_t row = pass.range.begin + share.block * team.per_block() + team.in_block();
       row < pass.range.end; row += share.blocks * team.per_block()) {
    const double distance = distance_to_center(team, pass, share.model, row);
    if (!team.leads()) continue;
    for_each_digit(pass.rows.weight(row) * distance, full_layout(),
                   [&](int limb, std::int64_t digit) {
                     limbs[limb * copies + team.in_block() % copies].add(digit);
                   });
  }
  __syncthreads();

  if (thread_rank() >= full_limbs) return;
  std::int64_t total = 0;
  for (int copy = 0; copy < copies; ++copy) total += limbs[thread_rank() * copies + copy].value();
  if (total != 0) add_global(&inertias[share.model].limbs[thread_rank()], total);
}

}  // namespace warpmeans::cuda
