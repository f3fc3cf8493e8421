// Draws the pool of a seeding round (kernels/common/seed/seed_round.hpp) by stream compaction:
// `mark_pool`, a scan, then `fill_pool`. Launched by src/backends/cuda/seed/seeding.cu.
#pragma once

#include <cstdint>

#include "kernels/common/seed/seed_round.hpp"
#include "kernels/cuda/assign/labeled_rows.cuh"

namespace warpmeans::cuda {

/// One model's round. The host sets the first three members, and zeros the rest.
struct Round {
  SeedRound rule;
  /// Where the model's part starts in the arrays by entry, and in `adopted`.
  std::int64_t first_entry;
  std::int64_t first_step;
  std::int32_t pool_size;
  /// Rows adopted so far.
  std::int32_t steps;
  std::int32_t ended;
  unsigned arrivals;
};

/// The rounds of all models, as kernels see them.
struct Seeding {
  Rows rows;
  /// By model.
  Round* rounds;
  /// By entry of a pool.
  std::int32_t* pooled;
  double* rates;
  double* distances;
  /// By model and slice, a slice being the entries of one block.
  std::int64_t* slice_points;
  std::int32_t max_slices;
  /// By model and trial.
  std::int32_t* candidates;
  std::int64_t* gains;
  std::int32_t max_trials;
  /// By model and step.
  std::int32_t* adopted;
};

static __global__ void __launch_bounds__(block_threads, subwarp_min_blocks)
    mark_pool(Pass pass, int model, SeedRound rule, std::int32_t* marks) {
  const Subwarp subwarp(pass.rows.cols);
  for (std::int64_t row = subwarp.in_grid(); row < pass.rows.count; row += subwarp.per_grid()) {
    const double distance = distance_to_center(subwarp, pass, model, row);
    if (subwarp.is_leader()) marks[row] = rule.pools(row, pass.rows.weight(row), distance) ? 1 : 0;
  }
}

/// `ranks` is the exclusive scan of the marks, which reveals the mark of every row but the last.
static __global__ void __launch_bounds__(block_threads, subwarp_min_blocks)
    fill_pool(Pass pass, int model, Seeding seeding, const std::int32_t* ranks) {
  Round& round = seeding.rounds[model];
  const Subwarp subwarp(pass.rows.cols);
  for (std::int64_t row = subwarp.in_grid(); row < pass.rows.count; row += subwarp.per_grid()) {
    const bool last = row == pass.rows.count - 1;
    if (!last && ranks[row] == ranks[row + 1]) continue;
    const double distance = distance_to_center(subwarp, pass, model, row);
    if (!subwarp.is_leader()) continue;
    const double weight = pass.rows.weight(row);
    const bool pooled = round.rule.pools(row, weight, distance);
    if (last) round.pool_size = min(ranks[row] + (pooled ? 1 : 0), round.rule.capacity);
    if (!pooled || ranks[row] >= round.rule.capacity) continue;
    const std::int64_t entry = round.first_entry + ranks[row];
    seeding.pooled[entry] = static_cast<std::int32_t>(row);
    seeding.rates[entry] = round.rule.rate(weight, distance);
    seeding.distances[entry] = distance;
  }
}

}  // namespace warpmeans::cuda
