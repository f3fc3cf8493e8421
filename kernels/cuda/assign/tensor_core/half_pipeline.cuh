// Streams slabs of rows and centers into shared memory with cp.async, and multiplies them.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/row_queue.cuh"
#include "kernels/cuda/assign/tensor_core/half_tile.hpp"

namespace warpmeans::cuda {

/// A warp's 64 x 64 scores. Element e of [m][n] is row 16 m + 8 (e / 2) + lane / 4 against center
/// 8 n + 2 (lane % 4) + e % 2.
using HalfScores = float[4][8][4];

/// Warps lie side by side along the rows first. Their numbers are powers of two.
__device__ __forceinline__ int center_warp(const HalfTile& plan) {
  return warp_rank() >> plan.row_warps / 2;
}

__device__ __forceinline__ int first_warp_row(const HalfTile& plan) {
  return (warp_rank() & (plan.row_warps - 1)) * warp_tile;
}

/// The center tiles that a tile of rows meets. Center warps take the groups in turn, and each
/// takes one center tile of its group in a step.
struct CenterSchedule {
  static constexpr int none = -1;

  std::int64_t first_center;
  int center_tiles;
  /// In shared memory. Null stands for all groups in order.
  const std::uint8_t* groups;
  int count;
  int shift;
  int steps;

  __device__ CenterSchedule(const HalfTile& plan, const Shape& shape, const std::uint8_t* listed,
                            int listed_count, int group_shift)
      : first_center(shape.first_half),
        center_tiles(divide_up(shape.k, warp_tile)),
        groups(listed),
        count(listed_count),
        shift(group_shift),
        steps((count + plan.center_warps - 1) >> plan.center_warps / 2 << shift) {}

  __device__ CenterSchedule(const HalfTile& plan, const Shape& shape)
      : CenterSchedule(plan, shape, nullptr, divide_up(shape.k, warp_tile), 0) {}

  /// That of this warp, or `none`.
  [[nodiscard]] __device__ __forceinline__ int center_tile(const HalfTile& plan, int step) const {
    const int entry = (step >> shift) * plan.center_warps + center_warp(plan);
    if (entry >= count) return none;
    const int group = groups != nullptr ? groups[entry] : entry;
    const int index = (group << shift) + (step & ((1 << shift) - 1));
    return index < center_tiles ? index : none;
  }
};

/// Visits the slabs of one step of a schedule after another, for one tile of rows.
template <int Depth>
class HalfPipeline {
 public:
  __device__ HalfPipeline(const HalfScreen& screen, const HalfTile& plan, const HalfLayout& layout,
                          const CenterSchedule& schedule, RowTile tile)
      : screen_(screen), plan_(plan), layout_(layout), schedule_(schedule), tile_(tile) {
    for (int stage = 0; stage < stages - 1; ++stage) fetch(stage);
  }

  /// Waits for the next slab. One `refill` must follow before the next call.
  __device__ __forceinline__ void advance() {
    cp_async_wait<stages - 2>();
    __syncthreads();
    stage_ = stage_ == stages - 1 ? 0 : stage_ + 1;
  }

  /// Starts the copies into the stage that all warps have left.
  __device__ __forceinline__ void refill() { fetch(stage_ == 0 ? stages - 1 : stage_ - 1); }

  /// The terms of the warp's current centers. They come with the first slab.
  [[nodiscard]] __device__ __forceinline__ const CenterTerms* terms() const {
    return center_terms(stage_);
  }

  /// Adds the current slab's products for the warp's rows and centers.
  __device__ __forceinline__ void multiply(int slab, HalfScores& scores) const {
    const int lane = lane_rank();
    const int first_rows = row_slab(plan_.resident ? slab : stage_) +
                           offset(first_warp_row(plan_) + lane % 16, lane / 16);
    const int first_centers = center_slab(stage_) + offset(lane % 8 + lane / 16 * 8, lane / 8 % 2);
#pragma unroll
    for (int step = 0; step < Depth / 16; ++step) {
      // A step moves on by two chunks, which under the permutation flips bits of the offset.
      const unsigned char* rows = dynamic_shared() + (first_rows ^ 32 * step);
      const unsigned char* centers = dynamic_shared() + (first_centers ^ 32 * step);
      std::uint32_t a[4][4];
#pragma unroll
      for (int m = 0; m < 4; ++m) ldmatrix_x4(a[m], rows + 16 * m * line_bytes);
#pragma unroll
      for (int n = 0; n < 8; n += 2) {
        std::uint32_t b[4];
        ldmatrix_x4(b, centers + 8 * n * line_bytes);
#pragma unroll
        for (int m = 0; m < 4; ++m) {
          mma_m16n8k16(scores[m][n], a[m], b[0], b[1]);
          mma_m16n8k16(scores[m][n + 1], a[m], b[2], b[3]);
        }
      }
    }
  }

 private:
  static constexpr int stages = half_stages(Depth);
  static constexpr int line_bytes = 2 * Depth;
  static constexpr int chunks = line_bytes / 16;
  /// Copies that a thread starts together. It divides a thread's lines under every plan.
  static constexpr int burst = chunks / 2;

  /// Chunks are permuted so that the eight lines of an ldmatrix cover all banks. The pattern
  /// repeats every eight lines.
  __device__ __forceinline__ static int offset(int line, int chunk) {
    return line * line_bytes + (chunk ^ (line / (8 / chunks) % chunks)) * 16;
  }

  [[nodiscard]] __device__ __forceinline__ int row_slab(int slot) const {
    return slot * plan_.rows() * line_bytes;
  }

  /// Where the warp's centers lie in a stage, counted in centers.
  [[nodiscard]] __device__ __forceinline__ int first_line(int stage) const {
    return stage * plan_.centers() + center_warp(plan_) * warp_tile;
  }

  [[nodiscard]] __device__ __forceinline__ int center_slab(int stage) const {
    return layout_.center_slabs + first_line(stage) * line_bytes;
  }

  [[nodiscard]] __device__ __forceinline__ CenterTerms* center_terms(int stage) const {
    return reinterpret_cast<CenterTerms*>(dynamic_shared() + layout_.center_terms) +
           first_line(stage);
  }

  __device__ __forceinline__ void fetch(int stage) {
    if (next_step_ < schedule_.steps) {
      if (!plan_.resident || next_step_ == 0) fetch_rows(plan_.resident ? next_slab_ : stage);
      const int center_tile = schedule_.center_tile(plan_, next_step_);
      if (center_tile != CenterSchedule::none) fetch_centers(stage, center_tile);
      if (++next_slab_ == layout_.slabs) {
        next_slab_ = 0;
        ++next_step_;
      }
    }
    cp_async_commit();
  }

  /// Copies this thread's chunk of each of its rows. Several go out with no branch between them,
  /// so that their addresses are worked out side by side. Nothing comes of the scores of lines past
  /// the tile's end.
  __device__ __forceinline__ void fetch_rows(int slot) const {
    const int col = next_slab_ * Depth + thread_rank() % chunks * 8;
    const bool inside = col < screen_.rows.pitch;
    const __half* values = screen_.rows.values + (inside ? col : 0);
    const int stride = block_size() / chunks;
    int line = thread_rank() / chunks;
    unsigned char* target =
        dynamic_shared() + row_slab(slot) + offset(line, thread_rank() % chunks);
#pragma unroll 1
    for (; line < tile_.size; line += burst * stride, target += burst * stride * line_bytes) {
      const __half* sources[burst];
#pragma unroll
      for (int i = 0; i < burst; ++i) {
        const unsigned row = tile_.rows[min(line + i * stride, tile_.size - 1)];
        sources[i] = values + std::uint64_t{row} * unsigned(screen_.rows.pitch);
      }
#pragma unroll
      for (int i = 0; i < burst; ++i) {
        cp_async_16(target + i * stride * line_bytes, sources[i], inside ? 16 : 0);
      }
    }
  }

  /// The warps that will score a center tile copy it, 16 lines at a time.
  __device__ __forceinline__ void fetch_centers(int stage, int center_tile) const {
    constexpr int warp_lines = warp_lanes / chunks;
    const std::int64_t first = schedule_.first_center + center_tile * warp_tile;
    const int chunk = lane_rank() % chunks;
    const __half* values =
        screen_.centers + first * screen_.center_pitch + next_slab_ * Depth + chunk * 8;
    unsigned char* slab = dynamic_shared() + center_slab(stage);
#pragma unroll 1
    for (int start = first_warp_row(plan_) / 4; start < warp_tile; start += 16 * plan_.row_warps) {
#pragma unroll
      for (int i = 0; i < burst; ++i) {
        const int line = i * warp_lines + lane_rank() / chunks;
        cp_async_16(slab + start * line_bytes + offset(line, chunk),
                    values + unsigned((start + line) * screen_.center_pitch));
      }
    }
    if (next_slab_ == 0 && first_warp_row(plan_) == 0) {
      cp_async_16(center_terms(stage) + 2 * lane_rank(), screen_.terms + first + 2 * lane_rank());
    }
  }

  const HalfScreen& screen_;
  const HalfTile& plan_;
  const HalfLayout& layout_;
  CenterSchedule schedule_;
  RowTile tile_;
  int stage_ = stages - 1;
  int next_step_ = 0;
  int next_slab_ = 0;
};

}  // namespace warpmeans::cuda
