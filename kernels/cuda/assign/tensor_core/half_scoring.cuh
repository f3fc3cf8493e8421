// The main loop of `screen_half` and `screen_moved`: multiplies one tile of rows by a schedule of
// center tiles (half_pipeline.cuh), with the argmin as its epilogue (half_argmin.cuh).
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/tensor_core/half_argmin.cuh"

namespace warpmeans::cuda {

/// Called by a whole block. Leaves each row's terms, and its top two for each center warp, in
/// shared memory. After each center tile, a warp calls `after_tile(center_tile, least)` with the
/// lane's least score of each row.
template <int Depth, bool Indexed, class AfterTile>
__device__ __forceinline__ void score_half_tile(const HalfScreen& screen, const HalfTile& tiling,
                                                const HalfLayout& layout,
                                                const CenterSchedule& schedule, RowTile tile,
                                                Tally* tally, AfterTile after_tile) {
  // Start the first copies, and meanwhile load the rows' terms and clear their top two.
  HalfPipeline<Depth> pipeline(screen, tiling, layout, schedule, tile);
  auto* terms = reinterpret_cast<RowTerms*>(dynamic_shared() + layout.row_terms);
  auto* top_two = reinterpret_cast<HalfTopTwo*>(dynamic_shared() + layout.top_two);
  for (int slot = thread_rank(); slot < tiling.rows(); slot += block_size()) {
    terms[slot] = slot < tile.size ? screen.rows.terms[tile.rows[slot]] : RowTerms{};
    for (int warp = 0; warp < tiling.center_warps; ++warp)
      top_two[warp * tiling.rows() + slot] = {};
  }
  const int first_row = first_warp_row(tiling);
  HalfArgmin<Indexed> argmin(screen.rows.bound, terms + first_row,
                             top_two + center_warp(tiling) * tiling.rows() + first_row);

  // For each slab a warp takes two turns: one to multiply, and one to copy and to take the argmin
  // of finished scores. Warps w and w + 4 share a scheduler and take them in opposite order, so one
  // has the tensor core while the other has the integer unit. With only four warps, a second block
  // supplies that overlap. One more round after the last slab only takes the argmin.
  const int multiplying_turn = warp_rank() < 4 ? 1 : 0;
  HalfScores scores = {};
  int finished = CenterSchedule::none;  // the center tile whose scores await their argmin
  for (int step = 0, slab = 0; step < schedule.steps || slab == 0;) {
    const int center_tile =
        first_row < tile.size ? schedule.center_tile(tiling, step) : CenterSchedule::none;
    pipeline.advance();
#pragma unroll 1
    for (int turn = 0; turn < 2; ++turn) {
      if (turn != multiplying_turn) {
        pipeline.prefetch();
        if (finished == CenterSchedule::none) continue;
        LaneRows least;
        argmin.take(scores, finished, least);
        after_tile(finished, least);
        finished = CenterSchedule::none;
      } else if (center_tile != CenterSchedule::none) {
        if (slab == 0) start_scores(pipeline.terms(), terms + first_row, scores);
        pipeline.multiply(slab, scores);
        if (slab == layout.slabs - 1) finished = center_tile;
      }
    }
    if (++slab == layout.slabs && step < schedule.steps) {
      slab = 0;
      ++step;
    }
  }

  // Move what the lanes still hold in registers to shared memory.
  argmin.finish();
  if (tally != nullptr && lane_rank() == 0) atomicAdd(&tally->candidate_scans, 8 * argmin.scans());
  __syncthreads();
}

/// After `score_half_tile`: one thread for each row merges the center warps' top two, and calls
/// `decide(row, terms, top_two)`.
template <class Decide>
__device__ __forceinline__ void for_each_scored_row(const HalfTile& tiling,
                                                    const HalfLayout& layout, RowTile tile,
                                                    Decide decide) {
  const auto* terms = reinterpret_cast<const RowTerms*>(dynamic_shared() + layout.row_terms);
  const auto* top_two = reinterpret_cast<const HalfTopTwo*>(dynamic_shared() + layout.top_two);
  for (int slot = thread_rank(); slot < tile.size; slot += block_size()) {
    HalfTopTwo found = top_two[slot];
    for (int warp = 1; warp < tiling.center_warps; ++warp) {
      found.merge(top_two[warp * tiling.rows() + slot]);
    }
    decide(tile.rows[slot], terms[slot], found);
  }
  __syncthreads();
}

/// Adds a tile of rows to the work counters, if there are any.
__device__ __forceinline__ void count_half_tile(Tally* tally, RowTile tile, int center_tiles) {
  if (thread_rank() != 0 || tally == nullptr) return;
  atomicAdd(&tally->half_rows, tile.size);
  atomicAdd(&tally->half_centers, Word(tile.size) * center_tiles * warp_tile);
}

}  // namespace warpmeans::cuda
