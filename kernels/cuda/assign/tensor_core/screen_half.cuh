// Screens rows on the tensor cores, against all centers that bounds do not rule out. Needs sm_80.
//
// A row with one surviving center is labeled here. One with two goes to `confirm_pairs`, and any
// other to the float32 screen.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/tensor_core/half_scoring.cuh"
#include "kernels/cuda/assign/yinyang/model_bands.cuh"

namespace warpmeans::cuda {

/// Labels one tile of rows, with the whole block.
template <int Depth>
class HalfTileScreen {
 public:
  __device__ HalfTileScreen(const Pass& pass, const HalfScreen& screen, const Undecided& undecided,
                            const HalfTile& plan, const HalfLayout& layout, int model, RowTile tile)
      : pass_(pass),
        screen_(screen),
        undecided_(undecided),
        plan_(plan),
        layout_(layout),
        shape_(pass.models.shapes[model]),
        model_(model),
        tile_(tile),
        groups_(divide_up(shape_.k, half_group)),
        floored_(screen.bands.yields != nullptr && screen.bands.yields[model].in_use()) {}

  __device__ __forceinline__ void label() {
    __shared__ BandMask skipped;
    const Walk walk = screen_.bands.yields != nullptr ? plan_walk(skipped) : Walk(plan_, shape_);
    if (screen_.bands.yields == nullptr) count_half_tile(pass_.tally, tile_, groups_);
    score_half_tile<Depth, true>(screen_, plan_, layout_, walk, tile_, pass_.tally,
                                 [&](int group, const LaneRows& least) {
                                   if (floored_) renew_floors(group, least);
                                 });
    for_each_scored_row(plan_, layout_, tile_, [&](int row, RowTerms terms, const Leaders& found) {
      decide(row, terms, found, floored_ ? skipped : 0);
    });
  }

 private:
  [[nodiscard]] __device__ ModelBands bands() const { return {pass_, screen_.bands, model_}; }

  /// Lists the bands that any row needs, from that of the first row's center on and then around.
  __device__ __forceinline__ Walk plan_walk(BandMask& skipped) const {
    __shared__ std::uint8_t listed[max_bands];
    const int shift = screen_.bands.shift;
    const int last = (groups_ - 1) >> shift;
    const BandMask all = ~BandMask{0} >> (max_bands - 1 - last);
    const int label = max(ModelLabels(pass_, model_).of(tile_.rows[0]), 0);
    const int start = screen_.place_of(shape_, label) / half_group >> shift;
    BandMask needed = all;
    if (floored_) {
      BandMask own = 0;
      for (int slot = thread_rank(); slot < tile_.size; slot += block_size()) {
        own |= bands().needed(tile_.rows[slot]);
      }
      needed &= block_reduce(own, Either{});
    }

    const int count = __popcll(needed);
    const auto rank = [&](int band) { return __popcll(needed & ((BandMask{1} << band) - 1)); };
    if (const int band = thread_rank(); band <= last && (needed >> band & 1) != 0) {
      listed[rank(band) - rank(start) + (band < start ? count : 0)] = band;
    }
    const int lacking = (needed >> last) != 0 ? ((last + 1) << shift) - groups_ : 0;
    const int met = (count << shift) - lacking;
    count_half_tile(pass_.tally, tile_, met);
    if (thread_rank() == 0 && floored_) {
      skipped = all & ~needed;
      atomicAdd(&screen_.bands.yields[model_].met, Word(tile_.size) * met);
      atomicAdd(&screen_.bands.yields[model_].offered, Word(tile_.size) * groups_);
    }
    __syncthreads();
    return {plan_, shape_, listed, count, shift};
  }

  /// One warp meets all groups of a band, one after another.
  __device__ __forceinline__ void renew_floors(int group, const LaneRows& least) {
    const float2 shared_out = share_out_minima(least);
    band_least_ = {fminf(band_least_.x, shared_out.x), fminf(band_least_.y, shared_out.y)};
    const int band = group >> screen_.bands.shift;
    if (group + 1 < groups_ && (group + 1) >> screen_.bands.shift == band) return;
    const auto* terms = reinterpret_cast<const RowTerms*>(dynamic_shared() + layout_.row_terms);
    const auto renew = [&](int i, float score) {
      const int slot = first_warp_row(plan_) + lane_row(i);
      if (slot >= tile_.size) return;
      bands().renew_floor(tile_.rows[slot], band, HalfBound::lower(score, terms[slot]));
    };
    renew(lane_rank() % 4, band_least_.x);
    renew(lane_rank() % 4 + 4, band_least_.y);
    band_least_ = {INFINITY, INFINITY};
  }

  /// The row's nearest center is in none of the `skipped` bands.
  __device__ __forceinline__ void decide(int row, RowTerms terms, const Leaders& found,
                                         BandMask skipped) const {
    const CenterTerms center = screen_.terms[shape_.first_half + found.best_place];
    const int label = screen_.label_at(shape_, found.best_place);
    const float reach = screen_.rows.bound.reach(found.best, terms, center);
    const float upper = HalfBound::upper(reach, terms);
    if (floored_) bands().renew_anchor(row, found.best_place, upper);

    const float others = fminf(found.second, found.rest);
    if (others > reach) {
      float lower = HalfBound::lower(others, terms);
      if (skipped != 0) lower = fminf(lower, bands().distance_to(row, skipped));
      return ModelLabels(pass_, model_).assign(row, label, screen_.slack(lower, upper));
    }
    const bool paired =
        found.rest > reach &&
        undecided_.add_pair(model_, {row, {label, screen_.label_at(shape_, found.second_place)}});
    if (!paired) undecided_.add_open(model_, row);
  }

  const Pass& pass_;
  const HalfScreen& screen_;
  const Undecided& undecided_;
  const HalfTile& plan_;
  const HalfLayout& layout_;
  const Shape& shape_;
  int model_;
  RowTile tile_;
  int groups_;
  bool floored_;
  float2 band_least_ = {INFINITY, INFINITY};
};

/// `sorted` comes with `screen.bands`, and lists the rows of the pass that are open.
template <int Depth>
__global__ void __launch_bounds__(block_threads, 1)
    screen_half(Pass pass, HalfScreen screen, SortedRows sorted, Undecided undecided, HalfTile plan,
                HalfLayout layout) {
  const Share share(pass.models);
  if (!pass.covers(share.model)) return;
  const RowSource source = sorted.keys == nullptr
                               ? RowSource{pass.range}
                               : RowSource{{0, sorted.keys[share.model].total},
                                           sorted.list + share.model * pass.rows.count,
                                           true};
  auto* queue = reinterpret_cast<std::int32_t*>(dynamic_shared() + layout.queue);
  for_each_open_tile(pass, share, source, plan.rows(), queue, [&](RowTile tile) {
    HalfTileScreen<Depth>(pass, screen, undecided, plan, layout, share.model, tile).label();
  });
}

}  // namespace warpmeans::cuda
