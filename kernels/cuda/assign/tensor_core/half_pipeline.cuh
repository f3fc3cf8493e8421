// The GEMM inside `score_half_tile`: a multistage cp.async pipeline from global to shared memory,
// then ldmatrix and mma.sync. half_tile.hpp defines its tiles and slabs. Unlike a plain GEMM, it
// gathers its rows by index and follows a list of center tiles.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/row_queue.cuh"
#include "kernels/cuda/assign/tensor_core/half_tile.hpp"

namespace warpmeans::cuda {

/// A warp's 64 x 64 accumulators, as 4 x 8 mma fragments. Element e of [m][n] is the score of
/// row 16 m + 8 (e / 2) + lane / 4 against center 8 n + 2 (lane % 4) + e % 2.
using HalfScores = float[4][8][4];

/// For a count of 1, 2 or 4.
__device__ __forceinline__ int log2_warps(int warps) { return warps / 2; }

/// The warp's coordinates in the block tile, rows first.
__device__ __forceinline__ int center_warp(const HalfTile& tiling) {
  return warp_rank() >> log2_warps(tiling.row_warps);
}

__device__ __forceinline__ int first_warp_row(const HalfTile& tiling) {
  return (warp_rank() & (tiling.row_warps - 1)) * warp_tile;
}

/// The center tiles that a block visits for one tile of rows. The center warps take the Yinyang
/// groups in turn, and each takes one center tile of its group in a step. Without Yinyang groups,
/// each center tile is a group.
struct CenterSchedule {
  static constexpr int none = -1;

  std::int64_t first_center;
  int center_tiles;
  /// `count` groups of 2^`shift` center tiles, listed in shared memory. Null means all, in order.
  const std::uint8_t* groups;
  int count;
  int shift;
  int steps;

  __device__ CenterSchedule(const HalfTile& tiling, const Shape& shape, const std::uint8_t* listed,
                            int listed_count, int group_shift)
      : first_center(shape.first_half),
        center_tiles(divide_up(shape.k, warp_tile)),
        groups(listed),
        count(listed_count),
        shift(group_shift),
        steps((count + tiling.center_warps - 1) >> log2_warps(tiling.center_warps) << shift) {}

  __device__ CenterSchedule(const HalfTile& tiling, const Shape& shape)
      : CenterSchedule(tiling, shape, nullptr, divide_up(shape.k, warp_tile), 0) {}

  /// The center tile of this warp in `step`, or `none`.
  [[nodiscard]] __device__ __forceinline__ int center_tile(const HalfTile& tiling, int step) const {
    const int entry = (step >> shift) * tiling.center_warps + center_warp(tiling);
    if (entry >= count) return none;
    const int group = groups != nullptr ? groups[entry] : entry;
    const int index = (group << shift) + (step & ((1 << shift) - 1));
    return index < center_tiles ? index : none;
  }
};

/// Streams the slabs of each step of a schedule in turn, for one tile of rows.
template <int Depth>
class HalfPipeline {
 public:
  __device__ HalfPipeline(const HalfScreen& screen, const HalfTile& tiling,
                          const HalfLayout& layout, const CenterSchedule& schedule, RowTile tile)
      : screen_(screen), tiling_(tiling), layout_(layout), schedule_(schedule), tile_(tile) {
    for (int stage = 0; stage < stages - 1; ++stage) fetch(stage);
  }

  /// Waits until the next slab is in shared memory. One `prefetch` must follow before the next
  /// call.
  __device__ __forceinline__ void advance() {
    cp_async_wait<stages - 2>();
    __syncthreads();
    stage_ = stage_ == stages - 1 ? 0 : stage_ + 1;
  }

  /// Starts the copies into the stage that all warps have left.
  __device__ __forceinline__ void prefetch() { fetch(stage_ == 0 ? stages - 1 : stage_ - 1); }

  /// The terms of the warp's current centers. They come with the first slab.
  [[nodiscard]] __device__ __forceinline__ const CenterTerms* terms() const {
    return center_terms(stage_);
  }

  /// Multiplies the warp's rows and centers over the current slab, 16 columns at a time.
  __device__ __forceinline__ void multiply(int slab, HalfScores& scores) const {
    const int lane = lane_rank();
    const int first_rows = row_slab(tiling_.resident ? slab : stage_) +
                           offset(first_warp_row(tiling_) + lane % 16, lane / 16);
    const int first_centers = center_slab(stage_) + offset(lane % 8 + lane / 16 * 8, lane / 8 % 2);
#pragma unroll
    for (int step = 0; step < Depth / 16; ++step) {
      // A step moves on by two chunks, which under the swizzle flips bits of the offset.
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
  /// A line is one row's or center's part of a slab, and a chunk the 16 bytes of one cp.async.
  static constexpr int line_bytes = 2 * Depth;
  static constexpr int chunks = line_bytes / 16;
  /// Copies that a thread starts together. It divides a thread's lines under every tiling.
  static constexpr int burst = chunks / 2;

  /// The XOR swizzle: chunks are permuted so that the eight lines of an ldmatrix cover all banks.
  /// The pattern repeats every eight lines.
  __device__ __forceinline__ static int offset(int line, int chunk) {
    return line * line_bytes + (chunk ^ (line / (8 / chunks) % chunks)) * 16;
  }

  [[nodiscard]] __device__ __forceinline__ int row_slab(int slot) const {
    return slot * tiling_.rows() * line_bytes;
  }

  /// Where the warp's centers lie in a stage, counted in centers.
  [[nodiscard]] __device__ __forceinline__ int first_line(int stage) const {
    return stage * tiling_.centers() + center_warp(tiling_) * warp_tile;
  }

  [[nodiscard]] __device__ __forceinline__ int center_slab(int stage) const {
    return layout_.center_slabs + first_line(stage) * line_bytes;
  }

  [[nodiscard]] __device__ __forceinline__ CenterTerms* center_terms(int stage) const {
    return reinterpret_cast<CenterTerms*>(dynamic_shared() + layout_.center_terms) +
           first_line(stage);
  }

  /// Starts the copies of the next slab. It commits even if nothing is left, since `advance` waits
  /// by counting commits.
  __device__ __forceinline__ void fetch(int stage) {
    if (next_step_ < schedule_.steps) {
      if (!tiling_.resident || next_step_ == 0) fetch_rows(tiling_.resident ? next_slab_ : stage);
      const int center_tile = schedule_.center_tile(tiling_, next_step_);
      if (center_tile != CenterSchedule::none) fetch_centers(stage, center_tile);
      if (++next_slab_ == layout_.slabs) {
        next_slab_ = 0;
        ++next_step_;
      }
    }
    cp_async_commit();
  }

  /// Copies this thread's chunk of each of its rows. Several go out with no branch between them, so
  /// that their addresses are worked out side by side. Lines past the tile's end repeat its last
  /// row or keep old values, and their scores are ignored.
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
    for (int start = first_warp_row(tiling_) / 4; start < warp_tile;
         start += 16 * tiling_.row_warps) {
#pragma unroll
      for (int i = 0; i < burst; ++i) {
        const int line = i * warp_lines + lane_rank() / chunks;
        cp_async_16(slab + start * line_bytes + offset(line, chunk),
                    values + unsigned((start + line) * screen_.center_pitch));
      }
    }
    if (next_slab_ == 0 && first_warp_row(tiling_) == 0) {
      cp_async_16(center_terms(stage) + 2 * lane_rank(), screen_.terms + first + 2 * lane_rank());
    }
  }

  const HalfScreen& screen_;
  const HalfTile& tiling_;
  const HalfLayout& layout_;
  CenterSchedule schedule_;
  RowTile tile_;
  int stage_ = stages - 1;
  int next_step_ = 0;
  int next_slab_ = 0;
};

}  // namespace warpmeans::cuda
