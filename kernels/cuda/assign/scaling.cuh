// Finds the screens' origin and scale, as medians over a sample. A mean or a maximum would let one
// outlier push every other row out of the screens' range. The result affects only time. Launched
// once by `RowCopies`.
#pragma once

#include <cstdint>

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

/// Whether this thread's entry is the one that sorting would put at `rank`. The cost of counting
/// shrinks with `count`, while cub::BlockMergeSort's does not: it triples a fit of few, wide rows.
__device__ __forceinline__ bool holds_rank(const double* values, int count, int rank) {
  if (thread_rank() >= count) return false;
  const double own = values[thread_rank()];
  for (int i = 0; i < count; ++i) {
    rank -= values[i] < own || (values[i] == own && i < thread_rank()) ? 1 : 0;
  }
  return rank == 0;
}

/// The median of each column. One block for each.
static __global__ void __launch_bounds__(scaling_sample) find_origin(Rows rows, double* origin) {
  __shared__ double values[scaling_sample];
  const auto col = static_cast<int>(blockIdx.x);
  const int count = sample_size(rows);
  if (thread_rank() < count)
    values[thread_rank()] = rows.value(sampled_row(rows, thread_rank()), col);
  __syncthreads();
  if (holds_rank(values, count, count / 2)) origin[col] = values[thread_rank()];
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
  const int zeros = __syncthreads_count(thread_rank() < count && squares[thread_rank()] == 0);
  if (holds_rank(squares, count, min((zeros + count) / 2, count - 1))) {
    *spread = squares[thread_rank()];
  }
}

}  // namespace warpmeans::cuda
