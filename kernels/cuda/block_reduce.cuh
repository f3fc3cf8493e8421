// CUB's block reduction, with its result broadcast to the block. It has a header of its own because
// CUB adds seconds to the compilation of each file that includes it.
#pragma once

#include <cub/block/block_reduce.cuh>
#include <cuda/std/functional>

#include "kernels/cuda/block.cuh"

namespace warpmeans::cuda {

/// Called by a whole block of at most `block_threads`. Every thread receives the result.
template <class T, class Combine>
__device__ __forceinline__ T block_reduce(T value, Combine combine) {
  using Reduce = cub::BlockReduce<T, block_threads>;
  __shared__ typename Reduce::TempStorage storage;
  __shared__ cub::Uninitialized<T> result;
  const T total = Reduce(storage).Reduce(value, combine, block_size());
  if (thread_rank() == 0) result.Alias() = total;
  __syncthreads();
  return result.Alias();
}

template <class T>
__device__ __forceinline__ T block_sum(T value) {
  return block_reduce(value, ::cuda::std::plus<T>{});
}

}  // namespace warpmeans::cuda
