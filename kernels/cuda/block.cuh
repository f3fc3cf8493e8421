// Thread indices, and the atomics that kernels share. Blocks are whole warps along x. Reductions
// are in block_reduce.cuh.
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

/// Returns the value before.
__device__ __forceinline__ std::int64_t add_global(std::int64_t* cell, std::int64_t value) {
  return static_cast<std::int64_t>(
      atomicAdd(reinterpret_cast<Word*>(cell), static_cast<Word>(value)));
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

/// The last-block pattern, which saves a launch. True in the last of `blocks` blocks to get here,
/// which can then read through __ldcg what the others wrote. `arrivals` is 0 before and after.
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
