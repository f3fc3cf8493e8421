// One step of greedy k-means++ over the pool: `judge_candidates` sums each candidate's gain, and
// `adopt_and_draw` adopts the best and draws the next ones. Launched by
// src/backends/cuda/seed/seeding.cu. A subwarp takes one entry of the pool and a block one *slice*
// of entries. Each model has `max_slices` blocks.
#pragma once

#include <cstdint>
#include <cub/warp/warp_scan.cuh>

#include "kernels/cuda/block_reduce.cuh"
#include "kernels/cuda/seed/seed_pool.cuh"

namespace warpmeans::cuda {

/// The first of `count` items at which the running sum of `points(item)` exceeds `target`, which
/// is left relative to that item. Called by a whole warp, which narrows the range 32-fold in each
/// pass.
template <class Points>
__device__ __forceinline__ int find_target(int count, std::int64_t& target, Points points) {
  using Scan = cub::WarpScan<std::int64_t>;
  __shared__ Scan::TempStorage storage[block_threads / warp_lanes];
  Scan scan(storage[warp_rank()]);
  int begin = 0;
  for (int end = count; end - begin > 1;) {
    const int run = divide_up(end - begin, warp_lanes);
    const int first = begin + lane_rank() * run;
    std::int64_t own = 0;
    for (int item = first; item < min(first + run, end); ++item) own += points(item);
    std::int64_t running;
    scan.InclusiveSum(own, running);
    const int lane = __ffs(static_cast<int>(__ballot_sync(all_lanes, running > target))) - 1;
    target -= scan.Broadcast(running - own, lane);
    begin += lane * run;
    end = min(begin + run, end);
  }
  return begin;
}

/// Ends the round, or draws the candidates of `step`, one warp for each. Called by a whole block.
__device__ __forceinline__ void draw_candidates(const Seeding& seeding, int model, int slices,
                                                int step) {
  Round& round = seeding.rounds[model];
  const std::int64_t* slice_points =
      seeding.slice_points + std::int64_t{model} * seeding.max_slices;
  std::int64_t total = 0;
  for (int slice = thread_rank(); slice < slices; slice += block_threads) {
    total += __ldcg(slice_points + slice);
  }
  total = block_sum(total);
  if (round.rule.ends(step, total)) {
    if (thread_rank() == 0) round.ended = 1;
    return;
  }

  // Invert the running sum of points in two levels: first the slice, then the entry within it.
  const int slice_size = subwarps_per_block(seeding.rows.cols);
  for (int trial = warp_rank(); trial < round.rule.trials; trial += block_threads / warp_lanes) {
    std::int64_t target = round.rule.target(step, trial, total);
    const int slice = find_target(slices, target, [&](int i) { return __ldcg(slice_points + i); });
    const std::int64_t first = round.first_entry + slice * slice_size;
    const int entry =
        find_target(min(slice_size, round.pool_size - slice * slice_size), target, [&](int i) {
          return points_of(seeding.rates[first + i], __ldcg(seeding.distances + first + i));
        });
    if (lane_rank() != 0) continue;
    const std::int64_t at = std::int64_t{model} * seeding.max_trials + trial;
    seeding.candidates[at] = seeding.pooled[first + entry];
    seeding.gains[at] = 0;
  }
}

/// The candidate of the highest gain, ties to the first.
__device__ __forceinline__ int best_candidate(const Seeding& seeding, int model, int trials) {
  const std::int64_t first = std::int64_t{model} * seeding.max_trials;
  int best = 0;
  for (int trial = 1; trial < trials; ++trial) {
    if (seeding.gains[first + trial] > seeding.gains[first + best]) best = trial;
  }
  return seeding.candidates[first + best];
}

/// Adopts the best candidate of the step before, unless this is the `first`, and draws those of the
/// next. It counts the steps on the card, so that one graph serves for all.
static __global__ void __launch_bounds__(block_threads, subwarp_min_blocks)
    adopt_and_draw(Seeding seeding, bool first) {
  const auto model = static_cast<int>(blockIdx.x / seeding.max_slices);
  const auto slice = static_cast<int>(blockIdx.x % seeding.max_slices);
  Round& round = seeding.rounds[model];
  const Subwarp subwarp(seeding.rows.cols);
  const int slices = max(divide_up(round.pool_size, subwarp.per_block()), 1);
  if (slice >= slices || round.ended != 0) return;

  // Lower each entry's distance by the new seed, and sum the slice's points.
  const int step = first ? 0 : round.steps + 1;
  const int seed = step > 0 ? best_candidate(seeding, model, round.rule.trials) : -1;
  const int index = slice * subwarp.per_block() + subwarp.in_block();
  std::int64_t points = 0;
  if (index < round.pool_size) {
    const std::int64_t entry = round.first_entry + index;
    const double offered =
        step > 0 ? subwarp.row_to_row(seeding.rows, seeding.pooled[entry], seed) : INFINITY;
    if (subwarp.is_leader()) {
      seeding.distances[entry] = min(seeding.distances[entry], offered);
      points = points_of(seeding.rates[entry], seeding.distances[entry]);
    }
  }
  points = block_sum(points);
  if (thread_rank() == 0) seeding.slice_points[blockIdx.x] = points;

  // The model's last block records the seed, and draws the next candidates.
  if (!arrives_last(&round.arrivals, slices)) return;
  if (thread_rank() == 0 && step > 0) {
    seeding.adopted[round.first_step + step - 1] = seed;
    round.steps = step;
  }
  draw_candidates(seeding, model, slices, step);
}

/// The canonical distances from a row to up to eight candidates, by a subwarp of eight. Lane i
/// receives that to candidate i. All threads of the block call it.
///
/// The block converts the candidates' values once, and a lane converts each of its own once.
__device__ __forceinline__ double distance_to_candidates(const Rows& rows, const Subwarp& subwarp,
                                                         int row, const std::int32_t* candidates,
                                                         int count) {
  constexpr int slab = 128;
  // The padding puts the lanes' columns in different banks.
  __shared__ __align__(16) double staged[slab][distance_lanes + 2];
  double sums[distance_lanes] = {};
  for (int first = 0; first < rows.cols; first += slab) {
    const int depth = min(slab, rows.cols - first);
    __syncthreads();
    with_element_type(rows.type, [&](auto tag) {
      static_assert(block_threads / warp_lanes == distance_lanes);
      const auto values = rows.typed<decltype(tag)>(candidates[min(warp_rank(), count - 1)]);
#pragma unroll
      for (int i = 0; i < slab / warp_lanes; ++i) {
        const int col = i * warp_lanes + lane_rank();
        staged[col][warp_rank()] = values[first + min(col, depth - 1)];
      }
    });
    __syncthreads();
    with_element_type(rows.type, [&](auto tag) {
      const auto values = rows.typed<decltype(tag)>(row);
#pragma unroll 4
      for (int col = subwarp.lane(); col < depth; col += distance_lanes) {
        const double value = values[first + col];
#pragma unroll
        for (int i = 0; i < distance_lanes; ++i) add_square(sums[i], value, staged[col][i]);
      }
    });
  }
  double own = 0;
#pragma unroll
  for (int i = 0; i < distance_lanes; ++i) {
    const double distance = fold_eight_lanes(sums[i]);
    own = subwarp.lane() == i ? distance : own;
  }
  return own;
}

/// Adds up what each candidate would remove from the pool's points.
static __global__ void __launch_bounds__(block_threads, 3) judge_candidates(Seeding seeding) {
  __shared__ SharedSum gains[max_seed_trials];
  const auto model = static_cast<int>(blockIdx.x / seeding.max_slices);
  const auto slice = static_cast<int>(blockIdx.x % seeding.max_slices);
  const Round& round = seeding.rounds[model];
  const Subwarp subwarp(seeding.rows.cols);
  if (slice * subwarp.per_block() >= round.pool_size || round.ended != 0) return;
  const int trials = round.rule.trials;
  const std::int64_t first_trial = std::int64_t{model} * seeding.max_trials;
  for (int trial = thread_rank(); trial < trials; trial += block_threads) gains[trial] = {};
  __syncthreads();

  // Sum the slice's gains in shared memory, and then add them to the model's.
  const int index = slice * subwarp.per_block() + subwarp.in_block();
  const std::int64_t entry = round.first_entry + min(index, round.pool_size - 1);
  const int row = seeding.pooled[entry];
  const std::int32_t* candidates = seeding.candidates + first_trial;
  for (int first = 0; first < trials; first += subwarp.size()) {
    const double offered = subwarp.size() == 1
                               ? subwarp.row_to_row(seeding.rows, row, candidates[first])
                               : distance_to_candidates(seeding.rows, subwarp, row,
                                                        candidates + first, trials - first);
    const int trial = first + subwarp.lane();
    if (trial >= trials || index >= round.pool_size) continue;
    const double rate = row == candidates[trial] ? round.rule.own_rate(seeding.rows.weight(row))
                                                 : seeding.rates[entry];
    const std::int64_t gain = gain_of(rate, seeding.distances[entry], offered);
    if (gain != 0) gains[trial].add(gain);
  }
  __syncthreads();
  for (int trial = thread_rank(); trial < trials; trial += block_threads) {
    if (gains[trial].value() != 0)
      add_global(&seeding.gains[first_trial + trial], gains[trial].value());
  }
}

}  // namespace warpmeans::cuda
