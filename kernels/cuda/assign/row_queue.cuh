// Compacts active rows into full tiles in shared memory, so that skipped rows cost a screen
// nothing. This is the outer loop of `screen_half`, `screen_moved` and `screen_wide`.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/screens.cuh"

namespace warpmeans::cuda {

/// Some rows, listed in shared memory.
struct RowTile {
  const std::int32_t* rows;
  int size;
};

/// A range of rows or, if there is a list, of its entries.
struct RowSource {
  RowRange range;
  const std::int32_t* list = nullptr;
  /// Whether the listed rows are known to be active, and need no test.
  bool active = false;
};

struct EveryRow {
  __device__ bool operator()(const ModelLabels& /*labels*/, int /*row*/) const { return true; }
};

/// Calls `screen(RowTile)` in all threads of the block, for the active and `wanted` rows among the
/// block's entries of `source`. `queue` holds two tiles.
template <class Screen, class Wanted = EveryRow>
__device__ __forceinline__ void for_each_active_tile(const Pass& pass, const BlockCoord& coord,
                                                     const RowSource& source, int tile_rows,
                                                     std::int32_t* queue, Screen screen,
                                                     Wanted wanted = {}) {
  __shared__ int queued;
  std::int64_t next = source.range.begin + std::int64_t{coord.block} * tile_rows;
  for (int size = 0;;) {
    // Test a tile of entries at a time, until a full tile is queued or none are left.
    while (size < tile_rows && next < source.range.end) {
      __syncthreads();
      if (thread_rank() == 0) queued = size;
      __syncthreads();
      const ModelLabels labels(pass, coord.model);
      const std::int64_t end = min(next + tile_rows, source.range.end);
      for (std::int64_t entry = next + thread_rank(); entry < end; entry += block_size()) {
        const auto row = source.list != nullptr ? source.list[entry] : static_cast<int>(entry);
        if (source.active) {
          queue[size + entry - next] = row;
        } else if (!labels.holds(row) && wanted(labels, row)) {
          queue[atomicAdd(&queued, 1)] = row;
        }
      }
      __syncthreads();
      size = source.active ? size + static_cast<int>(end - next) : queued;
      next += std::int64_t{coord.blocks} * tile_rows;
    }

    // Screen the end of the queue, so that what is left need not move.
    if (size == 0) return;
    const int taken = min(size, tile_rows);
    size -= taken;
    screen(RowTile{queue + size, taken});
  }
}

}  // namespace warpmeans::cuda
