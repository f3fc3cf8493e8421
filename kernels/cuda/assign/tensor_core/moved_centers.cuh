// Builds the operand of `screen_moved`: a compact float16 copy of the centers that an update moved.
// Runs inside `move_centers` and `advance_models`.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/screens.cuh"

namespace warpmeans::cuda {

/// What `screen_moved` costs a row, in centers. The row's own center costs about as much as a
/// center tile.
WM_SHARED int moved_cost(int count, int block_centers) {
  return round_up(count, block_centers) + warp_tile;
}

/// Whether a list of `count` centers spares a row at least half its work.
WM_SHARED bool list_pays(int count, int block_centers, int k) {
  return count > 0 && moved_cost(count, block_centers) <= k / 2;
}

/// A model's list lies at half the offset of its full copy, as it is at most half as long.
WM_SHARED Shape listed_shape(const Shape& shape, int count) {
  return {count, shape.first, shape.first_float, shape.first_half / 2};
}

/// Appends a center to the list. Called by the whole block that has just copied it, whose thread 0
/// has its `position` in the list.
__device__ __forceinline__ void list_moved_center(const MovedCenters& moved,
                                                  const HalfScreen& halves, const Shape& shape,
                                                  int label, int position) {
  __shared__ int broadcast;
  if (thread_rank() == 0) broadcast = position;
  __syncthreads();
  position = broadcast;
  if (!list_pays(position + 1, moved.block_centers, shape.k)) return;
  const std::int64_t from = shape.first_half + halves.position_of(shape, label);
  const std::int64_t to = listed_shape(shape, 0).first_half + position;
  const int pitch = halves.center_pitch;
  for (int col = thread_rank(); col < pitch; col += block_size()) {
    moved.centers[to * pitch + col] = halves.centers[from * pitch + col];
  }
  if (thread_rank() == 0) moved.terms[to] = halves.terms[from];
}

/// Decides whether the next assignment uses the model's list. Called by one whole block.
///
/// Only a full screening renews a row's bound, after which the row may cost nothing for many
/// iterations. So once lists have cost a row as much as a full screening, one is left unused: the
/// wait for a renewal never costs more than the renewal.
__device__ __forceinline__ void close_moved_list(const MovedCenters& moved, const Shape& shape,
                                                 int model, int count) {
  const bool pays = list_pays(count, moved.block_centers, shape.k);
  CenterTerms* terms = moved.terms + listed_shape(shape, count).first_half;
  for (int pad = count + thread_rank(); pays && pad < round_up(count, warp_tile);
       pad += block_size()) {
    terms[pad] = HalfBound::far_center();
  }
  if (thread_rank() != 0) return;
  MovedCenters::List& list = moved.lists[model];
  const int cost = moved_cost(count, moved.block_centers);
  const bool used = pays && cost <= shape.k - list.spent;
  list = used ? MovedCenters::List{count, list.spent + cost} : MovedCenters::List{};
}

}  // namespace warpmeans::cuda
