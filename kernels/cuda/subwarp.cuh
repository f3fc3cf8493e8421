// The canonical distance (kernels/common/distance.hpp), as all kernels compute it.
//
// A long row takes a subwarp of eight threads, one for each lane of the canonical sum, so that
// loads cover whole sectors. A short row takes a subwarp of one.
#pragma once

#include <cstdint>

#include "kernels/common/distance.hpp"
#include "kernels/common/rows.hpp"
#include "kernels/cuda/block.cuh"

namespace warpmeans::cuda {

/// The second launch bound of kernels that use a `Subwarp`. Without one, ptxas spills registers to
/// reach a higher occupancy.
inline constexpr int subwarp_min_blocks = 2;

inline constexpr int short_row = 2 * distance_lanes;

WM_SHARED int subwarp_size(int cols) { return cols > short_row ? distance_lanes : 1; }

WM_SHARED int subwarps_per_block(int cols) { return block_threads / subwarp_size(cols); }

/// Sums over eight neighboring lanes. This butterfly is the tree of `fold_lanes`, which fixes the
/// distance's bits. CUB adds in another order, and cooperative groups promise none.
__device__ __forceinline__ double fold_eight_lanes(double value) {
  const unsigned mask = 0xffU << (lane_rank() & -distance_lanes);
  for (int flip = distance_lanes / 2; flip > 0; flip /= 2) {
    value += __shfl_xor_sync(mask, value, flip);
  }
  return value;
}

/// The threads of a subwarp make the same calls with the same arguments.
class Subwarp {
 public:
  __device__ explicit Subwarp(int cols) : cols_(cols), shift_(subwarp_size(cols) == 1 ? 0 : 3) {}

  [[nodiscard]] __device__ int lane() const { return thread_rank() & ((1 << shift_) - 1); }
  [[nodiscard]] __device__ int size() const { return shift_ == 0 ? 1 : distance_lanes; }
  [[nodiscard]] __device__ bool is_leader() const { return lane() == 0; }
  [[nodiscard]] __device__ int in_block() const { return thread_rank() >> shift_; }
  [[nodiscard]] __device__ int per_block() const { return block_size() >> shift_; }
  [[nodiscard]] __device__ std::int64_t in_grid() const { return grid_rank() >> shift_; }
  [[nodiscard]] __device__ std::int64_t per_grid() const { return grid_size() >> shift_; }

  /// The bits of `squared_distance`, in every lane.
  template <class A, class B>
  [[nodiscard]] __device__ __forceinline__ double distance(const A& a, const B& b) const {
    // The minimum changes nothing, but keeps the compiler from unrolling for long rows.
    if (shift_ == 0) return squared_distance(a, b, min(cols_, short_row));
    double sum = 0;
#pragma unroll 4
    for (int col = lane(); col < cols_; col += distance_lanes) {
      add_square(sum, a[col], b[col]);
    }
    return fold_eight_lanes(sum);
  }

  template <class B>
  [[nodiscard]] __device__ __forceinline__ double row_to(const Rows& rows, std::int64_t row,
                                                         const B& center) const {
    return with_element_type(
        rows.type, [&](auto tag) { return distance(rows.typed<decltype(tag)>(row), center); });
  }

  [[nodiscard]] __device__ __forceinline__ double row_to_row(const Rows& rows, std::int64_t a,
                                                             std::int64_t b) const {
    return with_element_type(rows.type, [&](auto tag) {
      return distance(rows.typed<decltype(tag)>(a), rows.typed<decltype(tag)>(b));
    });
  }

 private:
  int cols_;
  int shift_;
};

}  // namespace warpmeans::cuda
