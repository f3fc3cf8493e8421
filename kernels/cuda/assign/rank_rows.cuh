// Radix sort keys that rank rows: by distance to their center, to refill empty clusters, or by a
// random priority, to sample. Launched by src/backends/cuda/assign/measure.cu.
#pragma once

#include <cstdint>

#include "kernels/common/random.hpp"
#include "kernels/cuda/assign/labeled_rows.cuh"

namespace warpmeans::cuda {

/// Ascending keys give descending values, which must not be negative.
WM_SHARED std::uint64_t falling_key(double value) { return ~cast_bits<std::uint64_t>(value); }

static __global__ void __launch_bounds__(block_threads, subwarp_min_blocks)
    rank_by_distance(Pass pass, int model, std::uint64_t* keys, std::int32_t* rows) {
  const Subwarp subwarp(pass.rows.cols);
  for (std::int64_t item = subwarp.in_grid(); item < pass.range.size();
       item += subwarp.per_grid()) {
    const double distance = distance_to_center(subwarp, pass, model, pass.range.begin + item);
    if (!subwarp.is_leader()) continue;
    keys[item] = falling_key(distance);
    rows[item] = static_cast<std::int32_t>(pass.range.begin + item);
  }
}

static __global__ void __launch_bounds__(block_threads)
    rank_by_priority(Rows input, RowRange range, std::uint64_t draw_key, std::uint64_t* keys,
                     std::int32_t* rows) {
  for (std::int64_t item = grid_rank(); item < range.size(); item += grid_size()) {
    const std::int64_t row = range.begin + item;
    keys[item] = falling_key(draw_priority(draw_key, row, input.weight(row)));
    rows[item] = static_cast<std::int32_t>(row);
  }
}

}  // namespace warpmeans::cuda
