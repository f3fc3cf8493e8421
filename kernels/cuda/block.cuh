// What the threads of a warp or a block do together. Blocks are whole warps along x.
#pragma once

#include <cstdint>

#include "kernels/cuda/ptx.cuh"

namespace warpmeans::cuda {

inline constexpr int warp_lanes = 32;
inline constexpr unsigned all_lanes = 0xffffffffU;

/// The size of a block, unless its kernel says otherwise.
inline constexpr int block_threads = 256;

/// The 64-bit type that atomics take.
using Word = unsigned long long;

__device__ __forceinline__ int thread_rank() { return static_cast<int>(threadIdx.x); }
__device__ __forceinline__ int block_size() { return static_cast<int>(blockDim.x); }
__device__ __forceinline__ int lane_rank() { return thread_rank() % warp_lanes; }
__device__ __forceinline__ int warp_rank() { return thread_rank() / warp_lanes; }

__device__ __forceinline__ std::int64_t grid_rank() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ std::int64_t grid_size() { return std::int64_t{gridDim.x} * blockDim.x; }

struct Plus {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

struct Least {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return b < a ? b : a;
  }
};

struct Greatest {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return b > a ? b : a;
  }
};

struct Either {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a | b;
  }
};

/// Every lane receives the result.
template <class T, class Combine>
__device__ __forceinline__ T warp_reduce(T value, Combine combine) {
  for (int flip = warp_lanes / 2; flip > 0; flip /= 2) {
    value = combine(value, __shfl_xor_sync(all_lanes, value, flip));
  }
  return value;
}

/// Every thread receives the result.
template <class T, class Combine>
__device__ __forceinline__ T block_reduce(T value, Combine combine) {
  __shared__ T partials[warp_lanes];
  value = warp_reduce(value, combine);
  if (lane_rank() == 0) partials[warp_rank()] = value;
  __syncthreads();
  value = partials[0];
  for (int warp = 1; warp < block_size() / warp_lanes; ++warp) {
    value = combine(value, partials[warp]);
  }
  __syncthreads();
  return value;
}

/// The sum over this lane and those before it.
template <class T>
__device__ __forceinline__ T warp_running_sum(T value) {
  for (int step = 1; step < warp_lanes; step *= 2) {
    const T earlier = __shfl_up_sync(all_lanes, value, step);
    if (lane_rank() >= step) value += earlier;
  }
  return value;
}

/// The sum over this thread and those before it.
template <class T>
__device__ __forceinline__ T block_running_sum(T value) {
  __shared__ T totals[warp_lanes];
  value = warp_running_sum(value);
  if (lane_rank() == warp_lanes - 1) totals[warp_rank()] = value;
  __syncthreads();
  for (int warp = 0; warp < warp_rank(); ++warp) value += totals[warp];
  __syncthreads();
  return value;
}

__device__ __forceinline__ void add_global(std::int64_t* cell, std::int64_t value) {
  atomicAdd(reinterpret_cast<Word*>(cell), static_cast<Word>(value));
}

/// A 64-bit sum in shared memory, where only 32-bit atomics are native.
struct SharedSum {
  unsigned low;
  unsigned high;

  /// The one thread that sees the low word wrap passes on the carry.
  __device__ __forceinline__ void add(std::int64_t value) {
    const auto low_part = static_cast<unsigned>(value);
    const unsigned carry = atomicAdd(&low, low_part) > ~low_part ? 1 : 0;
    const unsigned high_part = static_cast<unsigned>(value >> 32) + carry;
    if (high_part != 0) atomicAdd(&high, high_part);
  }

  /// After a barrier.
  [[nodiscard]] __device__ __forceinline__ std::int64_t value() const {
    return static_cast<std::int64_t>(Word{high} << 32 | low);
  }
};

/// True in the last of `blocks` blocks to get here, which can then read through __ldcg what the
/// others wrote. `arrivals` is 0 before and after.
__device__ __forceinline__ bool arrives_last(unsigned* arrivals, unsigned blocks) {
  __syncthreads();
  bool last = false;
  if (thread_rank() == 0) {
    __threadfence();
    last = atomicInc(arrivals, blocks - 1) == blocks - 1;
    __threadfence();
  }
  return __syncthreads_or(last) != 0;
}

}  // namespace warpmeans::cuda
