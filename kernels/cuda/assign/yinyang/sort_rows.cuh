// A counting sort of the active rows by their center's position. The rows of a tile then need the
// same few Yinyang groups, and find their nearest center in the first. `YinyangState` launches its
// two kernels before `screen_half`. A CUB sort would need the rows' number on the host, or else
// sort the inactive rows too.
#pragma once

#include <cstdint>
#include <cub/block/block_scan.cuh>

#include "kernels/cuda/assign/yinyang/group_filter.cuh"

namespace warpmeans::cuda {

inline constexpr int sort_rows_per_thread = 4;

/// Calls `visit(row, key)` for the block's active rows. The loads for several rows start before the
/// first is needed.
template <class Visit>
__device__ __forceinline__ void for_each_active_key(const Pass& pass, const HalfScreen& screen,
                                                    const SortedRows& sorted,
                                                    const BlockCoord& coord, Visit visit) {
  constexpr int tile_rows = sort_rows_per_thread * block_threads;
  const ModelLabels labels(pass, coord.model);
  const Shape shape = pass.models.shapes[coord.model];
  for (std::int64_t first = pass.range.begin + coord.block * tile_rows + thread_rank();
       first < pass.range.end; first += coord.blocks * tile_rows) {
    const unsigned active =
        labels.active_among<sort_rows_per_thread>(first, block_threads, pass.range.end);
    int positions[sort_rows_per_thread];
#pragma unroll
    for (int i = 0; i < sort_rows_per_thread; ++i) {
      const std::int64_t row = min(first + i * block_threads, pass.range.end - 1);
      positions[i] = screen.positions[shape.first + max(labels.of(row), 0)];
    }
#pragma unroll
    for (int i = 0; i < sort_rows_per_thread; ++i) {
      if ((active >> i & 1) == 0) continue;
      visit(static_cast<std::int32_t>(first + i * block_threads), positions[i] >> sorted.key_shift);
    }
  }
}

/// Counts the block's active rows by key, into shared memory.
__device__ __forceinline__ void count_keys(const Pass& pass, const HalfScreen& screen,
                                           const SortedRows& sorted, const BlockCoord& coord,
                                           unsigned* counts) {
  for (int key = thread_rank(); key < sort_keys; key += block_threads) counts[key] = 0;
  __syncthreads();
  for_each_active_key(pass, screen, sorted, coord,
                      [&](int /*row*/, int key) { atomicAdd(&counts[key], 1); });
  __syncthreads();
}

/// Turns the counts into the keys' first entries. Called by one whole block.
__device__ __forceinline__ void start_cursors(SortedRows::Keys& keys) {
  using Scan = cub::BlockScan<unsigned, block_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  constexpr int keys_per_thread = sort_keys / block_threads;
  const int first = keys_per_thread * thread_rank();
  unsigned counts[keys_per_thread];
#pragma unroll
  for (int i = 0; i < keys_per_thread; ++i) counts[i] = __ldcg(&keys.counts[first + i]);
  unsigned total;
  Scan(storage).ExclusiveSum(counts, counts, total);
#pragma unroll
  for (int i = 0; i < keys_per_thread; ++i) {
    keys.counts[first + i] = 0;
    keys.cursors[first + i] = counts[i];
  }
  if (thread_rank() == 0) keys.total = total;
}

/// The sort's histogram and scan.
static __global__ void __launch_bounds__(block_threads)
    count_active_rows(Pass pass, HalfScreen screen, SortedRows sorted) {
  __shared__ unsigned counts[sort_keys];
  const BlockCoord coord(pass.models);
  if (!pass.covers(coord.model)) return;
  SortedRows::Keys& keys = sorted.keys[coord.model];
  count_keys(pass, screen, sorted, coord, counts);
  for (int key = thread_rank(); key < sort_keys; key += block_threads) {
    if (counts[key] != 0) atomicAdd(&keys.counts[key], counts[key]);
  }

  // The model's last block scans the counts, and advances the groups' drifts for this pass.
  if (!arrives_last(&keys.arrivals, coord.blocks)) return;
  start_cursors(keys);
  advance_groups(screen.groups, coord.model);
}

/// The sort's scatter. A block reserves entries for all its rows of a key at once, so no row takes
/// a global atomic.
static __global__ void __launch_bounds__(block_threads)
    list_active_rows(Pass pass, HalfScreen screen, SortedRows sorted) {
  __shared__ unsigned cursors[sort_keys];
  const BlockCoord coord(pass.models);
  if (!pass.covers(coord.model)) return;
  count_keys(pass, screen, sorted, coord, cursors);
  for (int key = thread_rank(); key < sort_keys; key += block_threads) {
    if (cursors[key] == 0) continue;
    cursors[key] = atomicAdd(&sorted.keys[coord.model].cursors[key], cursors[key]);
  }
  __syncthreads();
  std::int32_t* list = sorted.list + coord.model * pass.rows.count;
  for_each_active_key(pass, screen, sorted, coord,
                      [&](int row, int key) { list[atomicAdd(&cursors[key], 1)] = row; });
}

}  // namespace warpmeans::cuda
