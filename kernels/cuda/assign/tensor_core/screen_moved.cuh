// Proves labels by scoring only the centers that moved, which late iterations make few. The idea is
// code vector activity detection (Kaukoranta et al., 2000). Launched by the `Labeler` before
// `screen_half`. Needs sm_80.
//
// A row's label was exact before the last update. If its center stayed put, then so did its
// canonical distance to that center and to every other that stayed, and only a center that moved
// can take the row. This kernel scores such rows against the moved centers alone. It changes no
// label: a row that rules them all out becomes inactive, and any other is left to `screen_half`.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/tensor_core/half_scoring.cuh"
#include "kernels/cuda/assign/tensor_core/moved_centers.cuh"

namespace warpmeans::cuda {

/// Adds the products of the two float16 values in each word.
__device__ __forceinline__ float add_products(unsigned row, unsigned center, float sum) {
  const auto widened = [](unsigned bits) {
    return __half2float(__ushort_as_half(static_cast<std::uint16_t>(bits)));
  };
  return fmaf(widened(row >> 16), widened(center >> 16), fmaf(widened(row), widened(center), sum));
}

/// The score of one row and one center, by one thread. Each column rounds the sum once, by 2^-24 of
/// the magnitudes in it. That is half of what half_bound.cuh allows the tensor cores for a column,
/// so its bound covers this score too.
__device__ __forceinline__ float score_pair(const HalfScreen& screen, std::int64_t row,
                                            std::int64_t center) {
  const auto* xs = reinterpret_cast<const uint4*>(screen.rows.values + row * screen.rows.pitch);
  const auto* cs = reinterpret_cast<const uint4*>(screen.centers + center * screen.center_pitch);
  float score = HalfBound::start(screen.rows.terms[row].error, screen.terms[center]);
#pragma unroll 8
  for (int chunk = 0; chunk < screen.rows.pitch / 8; ++chunk) {
    const uint4 x = __ldg(xs + chunk);
    const uint4 c = __ldg(cs + chunk);
    score = add_products(x.y, c.y, add_products(x.x, c.x, score));
    score = add_products(x.w, c.w, add_products(x.z, c.z, score));
  }
  return score;
}

/// `listed` is `screen` with the centers and terms of `moved`.
template <int Depth>
__global__ void __launch_bounds__(block_threads, 1)
    screen_moved(Pass pass, HalfScreen screen, HalfScreen listed, MovedCenters moved,
                 HalfTile tiling, HalfLayout layout) {
  const BlockCoord coord(pass.models);
  const int count = moved.lists[coord.model].count;
  if (count == 0 || !pass.covers(coord.model)) return;
  const Shape& shape = pass.models.shapes[coord.model];
  if (screen.groups.enabled()) {
    // With Yinyang groups, the list competes only with the centers that the group filter leaves.
    const float left = screen.groups.payoffs[coord.model].fraction * static_cast<float>(shape.k);
    if (!list_pays(count, moved.block_centers, static_cast<int>(left))) return;
  }

  // Take the active rows whose center stayed, and compare its score with the least of the list.
  const auto stayed = [&](const ModelLabels& labels, int row) {
    return labels.was_screened(row) && moved.stayed[shape.first + labels.of(row)];
  };
  const auto decide = [&](int row, RowTerms terms, const HalfTopTwo& found) {
    const ModelLabels labels(pass, coord.model);
    const std::int64_t own = shape.first_half + screen.position_of(shape, labels.of(row));
    const float cutoff =
        screen.rows.bound.cutoff(score_pair(screen, row, own), terms, screen.terms[own]);
    if (found.rest > cutoff) labels.hold_until_a_move(row);
  };
  const auto screen_tile = [&](RowTile tile) {
    count_half_tile(pass.tally, tile, divide_up(count, warp_tile));
    score_half_tile<Depth, false>(
        listed, tiling, layout, CenterSchedule(tiling, listed_shape(shape, count)), tile,
        pass.tally, [](int /*center_tile*/, const LaneRows& /*least*/) {});
    for_each_scored_row(tiling, layout, tile, decide);
  };
  auto* queue = reinterpret_cast<std::int32_t*>(dynamic_shared() + layout.queue);
  for_each_active_tile(pass, coord, {pass.range}, tiling.rows(), queue, screen_tile, stayed);
}

}  // namespace warpmeans::cuda
