// Finds the screens' origin and scale, as medians over a sample. A mean or a maximum would let one
// outlier push every other row out of the screens' range. The result affects only time. Launched
// once by `RowCopies`.
#pragma once

#include <cstdint>
#include <cub/block/block_merge_sort.cuh>
#include <cuda/std/functional>

#include "kernels/common/random.hpp"
#include "kernels/cuda/subwarp.cuh"

namespace warpmeans::cuda {

/// The most rows in the sample, and the size of a block: one thread for each.
inline constexpr int scaling_sample = 128;

__device__ __forceinline__ int sample_size(const Rows& rows) {
  return static_cast<int>(min(rows.count, std::int64_t{scaling_sample}));
}

__device__ __forceinline__ std::int64_t sampled_row(const Rows& rows, int index) {
  return rows.count <= scaling_sample
             ? index
             : static_cast<std::int64_t>(random_bits(0, index) % rows.count);
}

/// Sorts one value from each thread of the block, so that thread i receives the i-th least.
__device__ __forceinline__ double block_sort(double value) {
  using Sort = cub::BlockMergeSort<double, scaling_sample, 1>;
  __shared__ Sort::TempStorage storage;
  double keys[] = {value};
  Sort(storage).Sort(keys, ::cuda::std::less<double>{});
  return keys[0];
}

/// The median of each column. One block for each.
static __global__ void __launch_bounds__(scaling_sample) find_origin(Rows rows, double* origin) {
  const auto col = static_cast<int>(blockIdx.x);
  const int count = sample_size(rows);
  const double sorted = block_sort(
      thread_rank() < count ? rows.value(sampled_row(rows, thread_rank()), col) : INFINITY);
  if (thread_rank() == count / 2) origin[col] = sorted;
}

/// The median squared distance to the origin among rows that are not on it, or 0. One block.
static __global__ void __launch_bounds__(scaling_sample, subwarp_min_blocks)
    find_spread(Rows rows, const double* origin, double* spread) {
  __shared__ double squares[scaling_sample];
  const Subwarp subwarp(rows.cols);
  const int count = sample_size(rows);
  for (int index = subwarp.in_block(); index < count; index += subwarp.per_block()) {
    const double square = subwarp.row_to(rows, sampled_row(rows, index), origin);
    if (subwarp.is_leader()) squares[index] = square;
  }
  __syncthreads();
  const double sorted = block_sort(thread_rank() < count ? squares[thread_rank()] : INFINITY);
  const int zeros = __syncthreads_count(sorted == 0);
  if (thread_rank() == min((zeros + count) / 2, count - 1)) *spread = sorted;
}

}  // namespace warpmeans::cuda
