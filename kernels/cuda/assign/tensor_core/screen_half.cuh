// The main assignment kernel: a float16 GEMM of rows and centers on the tensor cores, fused with
// the argmin so that no score reaches memory. Launched by the `Labeler`. Needs sm_80.
//
// Start at `screen_half`, at the end of the file. A block gathers active rows into a tile
// (row_queue.cuh), chooses the centers to visit, scores them (half_scoring.cuh) and applies the
// error bound (half_bound.cuh). A row with one survivor is labeled here. The others are listed
// for the next kernel, `screen_wide`, which confirms pairs and screens the rest again in float32.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/tensor_core/half_scoring.cuh"
#include "kernels/cuda/assign/yinyang/group_filter.cuh"
#include "kernels/cuda/block_reduce.cuh"

namespace warpmeans::cuda {

/// Labels one tile of rows, with the whole block.
template <int Depth>
class HalfTileScreen {
 public:
  __device__ HalfTileScreen(const Pass& pass, const HalfScreen& screen, const Undecided& undecided,
                            const HalfTile& tiling, const HalfLayout& layout, int model,
                            RowTile tile)
      : pass_(pass),
        screen_(screen),
        undecided_(undecided),
        tiling_(tiling),
        layout_(layout),
        shape_(pass.models.shapes[model]),
        model_(model),
        tile_(tile),
        center_tiles_(divide_up(shape_.k, warp_tile)),
        filters_(screen.groups.enabled() && screen.groups.payoffs[model].in_use()) {}

  __device__ __forceinline__ void label() {
    // Choose the center tiles: all, or the Yinyang groups that some row of the tile needs.
    __shared__ GroupMask skipped;
    const CenterSchedule schedule =
        screen_.groups.enabled() ? make_schedule(skipped) : CenterSchedule(tiling_, shape_);
    if (!screen_.groups.enabled()) count_half_tile(pass_.tally, tile_, center_tiles_);

    // Multiply, keeping each row's top two and renewing its group lower bounds on the way.
    score_half_tile<Depth, true>(screen_, tiling_, layout_, schedule, tile_, pass_.tally,
                                 [&](int center_tile, const LaneRows& least) {
                                   if (filters_) renew_lower_bounds(center_tile, least);
                                 });

    // Label each row, or list it as undecided.
    for_each_scored_row(tiling_, layout_, tile_,
                        [&](int row, RowTerms terms, const HalfTopTwo& found) {
                          decide(row, terms, found, filters_ ? skipped : 0);
                        });
  }

 private:
  [[nodiscard]] __device__ GroupFilter filter() const { return {pass_, screen_.groups, model_}; }

  /// Lists the groups that any row of the tile needs, and leaves the others in `skipped`.
  __device__ __forceinline__ CenterSchedule make_schedule(GroupMask& skipped) const {
    __shared__ std::uint8_t listed[max_yinyang_groups];
    const int shift = screen_.groups.shift;
    const int last = (center_tiles_ - 1) >> shift;
    const GroupMask all = ~GroupMask{0} >> (max_yinyang_groups - 1 - last);
    const int label = max(ModelLabels(pass_, model_).of(tile_.rows[0]), 0);
    const int start = screen_.position_of(shape_, label) / warp_tile >> shift;

    // Apply the group filter to each row, and unite the results.
    GroupMask needed = all;
    if (filters_) {
      GroupMask own = 0;
      for (int slot = thread_rank(); slot < tile_.size; slot += block_size()) {
        own |= filter().needed(tile_.rows[slot]);
      }
      needed &= block_reduce(own, ::cuda::std::bit_or<GroupMask>{});
    }

    // Rotate the list to start at the group of the first row's center. Sorted rows then meet their
    // best center early, and few later center tiles need a candidate scan.
    const int count = __popcll(needed);
    const auto rank = [&](int group) { return __popcll(needed & ((GroupMask{1} << group) - 1)); };
    if (const int group = thread_rank(); group <= last && (needed >> group & 1) != 0) {
      listed[rank(group) - rank(start) + (group < start ? count : 0)] = group;
    }

    // Count the center tiles, for `FilterPayoff`. The last group may be short.
    const int lacking = (needed >> last) != 0 ? ((last + 1) << shift) - center_tiles_ : 0;
    const int met = (count << shift) - lacking;
    count_half_tile(pass_.tally, tile_, met);
    if (thread_rank() == 0 && filters_) {
      skipped = all & ~needed;
      atomicAdd(&screen_.groups.payoffs[model_].met, Word(tile_.size) * met);
      atomicAdd(&screen_.groups.payoffs[model_].offered, Word(tile_.size) * center_tiles_);
    }
    __syncthreads();
    return {tiling_, shape_, listed, count, shift};
  }

  /// Takes the least scores of a center tile, and after a group's last tile stores the rows' lower
  /// bounds. One warp visits all center tiles of a group in order, so it needs no other warp.
  __device__ __forceinline__ void renew_lower_bounds(int center_tile, const LaneRows& least) {
    const float2 minima = quad_reduce_scatter(least);
    group_least_ = {fminf(group_least_.x, minima.x), fminf(group_least_.y, minima.y)};
    const int group = center_tile >> screen_.groups.shift;
    if (center_tile + 1 < center_tiles_ && (center_tile + 1) >> screen_.groups.shift == group)
      return;
    const auto* terms = reinterpret_cast<const RowTerms*>(dynamic_shared() + layout_.row_terms);
    const auto renew = [&](int i, float score) {
      const int slot = first_warp_row(tiling_) + lane_row(i);
      if (slot >= tile_.size) return;
      filter().renew_lower_bound(tile_.rows[slot], group, HalfBound::lower(score, terms[slot]));
    };
    renew(lane_rank() % 4, group_least_.x);
    renew(lane_rank() % 4 + 4, group_least_.y);
    group_least_ = {INFINITY, INFINITY};
  }

  /// Labels a row if all other scores exceed the best one's cutoff. The row's nearest center is in
  /// none of the `skipped` groups, but they limit its Hamerly bound.
  __device__ __forceinline__ void decide(int row, RowTerms terms, const HalfTopTwo& found,
                                         GroupMask skipped) const {
    const CenterTerms center = screen_.terms[shape_.first_half + found.best_position];
    const int label = screen_.label_at(shape_, found.best_position);
    const float cutoff = screen_.rows.bound.cutoff(found.best, terms, center);
    const float upper = HalfBound::upper(cutoff, terms);
    if (filters_) filter().renew_upper_bound(row, found.best_position, upper);

    const float others = fminf(found.second, found.rest);
    if (others > cutoff) {
      float lower = HalfBound::lower(others, terms);
      if (skipped != 0) lower = fminf(lower, filter().distance_to(row, skipped));
      return ModelLabels(pass_, model_).assign(row, label, screen_.bound_gap(lower, upper));
    }
    const bool paired =
        found.rest > cutoff &&
        undecided_.add_pair(model_,
                            {row, {label, screen_.label_at(shape_, found.second_position)}});
    if (!paired) undecided_.add_row(model_, row);
  }

  const Pass& pass_;
  const HalfScreen& screen_;
  const Undecided& undecided_;
  const HalfTile& tiling_;
  const HalfLayout& layout_;
  const Shape& shape_;
  int model_;
  RowTile tile_;
  int center_tiles_;
  bool filters_;
  float2 group_least_ = {INFINITY, INFINITY};
};

/// Grid: the same number of blocks for each model. With Yinyang groups, `sorted` lists the active
/// rows. Without, the blocks find them by testing the bounds.
template <int Depth>
__global__ void __launch_bounds__(block_threads, 1)
    screen_half(Pass pass, HalfScreen screen, SortedRows sorted, Undecided undecided,
                HalfTile tiling, HalfLayout layout) {
  const BlockCoord coord(pass.models);
  if (!pass.covers(coord.model)) return;
  const RowSource source = sorted.keys == nullptr
                               ? RowSource{pass.range}
                               : RowSource{{0, sorted.keys[coord.model].total},
                                           sorted.list + coord.model * pass.rows.count,
                                           true};
  auto* queue = reinterpret_cast<std::int32_t*>(dynamic_shared() + layout.queue);
  for_each_active_tile(pass, coord, source, tiling.rows(), queue, [&](RowTile tile) {
    HalfTileScreen<Depth>(pass, screen, undecided, tiling, layout, coord.model, tile).label();
  });
}

}  // namespace warpmeans::cuda
