// Each cluster's size, weight and summed distances to its center, exactly, for given labels.
// Launched by src/backends/cuda/update/clusters.cu.
#pragma once

#include <cstdint>

#include "kernels/common/update/scatter.hpp"
#include "kernels/cuda/subwarp.cuh"
#include "kernels/cuda/views.hpp"

namespace warpmeans::cuda {

/// A direct-mapped cache in shared memory. It gathers a block's additions to an array in global
/// memory, of which few words are ever touched. Each entry serves the first word that asks for it,
/// and any other goes straight to the array.
struct SumCache {
  /// A prime, so that words a fixed stride apart take different entries.
  static constexpr unsigned size = 2039;
  static constexpr unsigned unclaimed = ~0U;

  unsigned words[size];
  SharedSum sums[size];

  /// Called by a whole block, as `flush` is.
  __device__ __forceinline__ void clear() {
    for (unsigned entry = thread_rank(); entry < size; entry += block_size()) {
      words[entry] = unclaimed;
      sums[entry] = {};
    }
    __syncthreads();
  }

  /// `copy` spreads the threads that would otherwise meet at one word over several entries.
  __device__ __forceinline__ void add(std::int64_t* array, std::int64_t word, unsigned copy,
                                      std::int64_t amount) {
    if (word < unclaimed) {
      const auto own = static_cast<unsigned>(word);
      const unsigned entry = (own + 255 * copy) % size;
      const unsigned holder = atomicCAS(&words[entry], unclaimed, own);
      if (holder == unclaimed || holder == own) return sums[entry].add(amount);
    }
    add_global(array + word, amount);
  }

  __device__ __forceinline__ void flush(std::int64_t* array) const {
    __syncthreads();
    for (unsigned entry = thread_rank(); entry < size; entry += block_size()) {
      if (words[entry] != unclaimed) add_global(array + words[entry], sums[entry].value());
    }
  }
};

static __global__ void __launch_bounds__(block_threads, subwarp_min_blocks)
    sum_scatter(Rows rows, RowRange range, const std::int32_t* labels, int k, const double* centers,
                ScatterSums* sums) {
  __shared__ SumCache cache;
  cache.clear();
  auto* words = reinterpret_cast<std::int64_t*>(sums);
  const Subwarp subwarp(rows.cols);
  const unsigned copy = subwarp.in_block() % divide_up(32, k < 4 ? 4 : k);
  for (std::int64_t row = range.begin + subwarp.in_grid(); row < range.end;
       row += subwarp.per_grid()) {
    const double square =
        subwarp.row_to(rows, row, centers + std::int64_t{labels[row]} * rows.cols);
    if (!subwarp.is_leader()) continue;
    sums[labels[row]].add_row(rows.weights != nullptr ? rows.weights + row : nullptr, square,
                              [&](std::int64_t& word, std::int64_t amount) {
                                cache.add(words, &word - words, copy, amount);
                              });
  }
  cache.flush(words);
}

}  // namespace warpmeans::cuda
