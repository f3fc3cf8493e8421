// Between an Updater's own sums and the table that the ranks add up. It updates from a copy of the
// totals in its own arrangement, and keeps its own sums for the rows that move next.
#pragma once

#include <cstdint>

#include "kernels/common/update/sum_table.hpp"
#include "kernels/cuda/block.cuh"
#include "kernels/cuda/views.hpp"

namespace warpmeans::cuda {

/// Calls use(cluster, own word, word of the slab or -1) for each limb of `clusters` sums.
template <class Use>
__device__ __forceinline__ void for_each_limb(const Sums& sums, const SumTable& table,
                                              std::int64_t clusters, Use use) {
  const std::int64_t words = std::int64_t{sums.layout.limbs} * sums.width;
  for (std::int64_t item = grid_rank(); item < clusters * words; item += grid_size()) {
    const auto col = static_cast<int>(item % sums.width);
    const auto limb = static_cast<int>(item % words / sums.width);
    use(item / words, item, sums.slab_word(table, limb, col));
  }
}

/// Applies `carry_limbs` to every sum.
static __global__ void __launch_bounds__(block_threads)
    carry_sums(Sums sums, std::int64_t clusters) {
  for (std::int64_t item = grid_rank(); item < clusters * sums.width; item += grid_size()) {
    carry_limbs(sums.cell(item / sums.width, 0, static_cast<int>(item % sums.width)),
                sums.layout.limbs, sums.width);
  }
}

/// Writes the sums to slabs that start at zero.
static __global__ void __launch_bounds__(block_threads)
    export_sums(Sums sums, std::int64_t clusters, SumTable table, std::int64_t* slabs) {
  for_each_limb(sums, table, clusters,
                [&](std::int64_t cluster, std::int64_t at, std::int64_t word) {
                  if (word >= 0) slabs[cluster * table.size + word] = sums.limbs[at];
                });
  for (std::int64_t cluster = grid_rank(); cluster < clusters; cluster += grid_size()) {
    slabs[cluster * table.size + SumTable::count_word] = sums.sizes[cluster];
  }
}

/// Reads them back. `sums.occupied` starts at zero.
static __global__ void __launch_bounds__(block_threads)
    import_sums(Sums sums, Models models, std::int64_t clusters, SumTable table,
                const std::int64_t* slabs) {
  for_each_limb(sums, table, clusters,
                [&](std::int64_t cluster, std::int64_t at, std::int64_t word) {
                  sums.limbs[at] = word >= 0 ? slabs[cluster * table.size + word] : 0;
                });
  for (std::int64_t cluster = grid_rank(); cluster < clusters; cluster += grid_size()) {
    const std::int64_t size = slabs[cluster * table.size + SumTable::count_word];
    sums.sizes[cluster] = size;
    if (size != 0) atomicAdd(&sums.occupied[models.model_of(cluster)], 1);
  }
}

}  // namespace warpmeans::cuda
