// Moves the centers to their means and applies the stop rule, with no help from the host.
// src/backends/cuda/update/updater.cu launches `move_centers` and then `advance_models`.
#pragma once

#include <cstdint>
#include <cuda/atomic>

#include "kernels/common/update/center.hpp"
#include "kernels/cuda/assign/center_copies.cuh"
#include "kernels/cuda/assign/tensor_core/moved_centers.cuh"
#include "kernels/cuda/assign/yinyang/group_filter.cuh"
#include "kernels/cuda/subwarp.cuh"

namespace warpmeans::cuda {

struct Update {
  CenterFormat format;
  Models models;
  Sums sums;
  /// By cluster: room for the new center, and its canonical distance from the old.
  double* means;
  double* shifts;
  float* drifts;
  /// By model.
  UpdateNotes* notes;
  MovedCenters moved;

  [[nodiscard]] __device__ bool must_refill(int model) const {
    return models.statuses[model].state == State::running &&
           sums.occupied[model] < models.shapes[model].k;
  }
};

/// By a whole block.
__device__ __forceinline__ void take_mean(const Update& update, std::int64_t cluster,
                                          const double* previous, double* mean) {
  const CenterFormat& format = update.format;
  const Sums& sums = update.sums;
  const auto sum = [&](int col) {
    return read_sum(sums.cell(cluster, 0, col), sums.layout, sums.width);
  };
  const WideReal total =
      sums.width > format.cols ? sum(format.cols) : wide_count(sums.sizes[cluster]);
  // Only cosine needs the whole mean before it can finish a value.
  const bool cosine = format.unit_length;
  for (int col = thread_rank(); col < format.cols; col += block_size()) {
    const double value = mean_of(sum(col), total);
    mean[col] = cosine ? value : round_to_output(value, format.type);
  }
  __syncthreads();
  if (!cosine) return;
  if (thread_rank() == 0) finish_center(mean, previous, format);
  __syncthreads();
}

/// One block for each cluster.
static __global__ void __launch_bounds__(block_threads, subwarp_min_blocks)
    move_centers(Update update, FloatScreen floats, HalfScreen halves) {
  const std::int64_t cluster = blockIdx.x;
  const int model = update.models.model_of(cluster);
  if (!update.models.statuses[model].updates() || update.must_refill(model)) return;
  if (update.sums.sizes[cluster] == 0) {
    if (thread_rank() == 0) update.shifts[cluster] = 0;
    return;
  }
  const int cols = update.format.cols;
  double* center = update.models.centers + cluster * cols;
  double* mean = update.means + cluster * cols;
  take_mean(update, cluster, center, mean);

  // Measure the shift, and replace the center.
  const Subwarp subwarp(cols);
  const double shift = subwarp.in_block() == 0 ? subwarp.distance(mean, center) : 0;
  __syncthreads();
  bool moved = false;
  for (int col = thread_rank(); col < cols; col += block_size()) {
    moved = moved || mean[col] != center[col];
    center[col] = mean[col];
  }
  if (thread_rank() == 0) update.shifts[cluster] = shift;
  const bool stayed = __syncthreads_or(moved) == 0;
  const bool lists = update.moved.lists != nullptr;
  if (thread_rank() == 0 && lists) update.moved.stayed[cluster] = stayed;
  if (stayed) return;

  // Record the move for the bounds, and renew the screens' copies of the center.
  int position = 0;
  if (thread_rank() == 0) {
    position = atomicAdd(&update.notes[model].moved, 1);
    atomicMax(&update.notes[model].longest_move,
              __float_as_uint(move_length(shift, floats.scaling.scale)));
  }
  const Shape shape = update.models.shapes[model];
  const auto label = static_cast<int>(cluster - shape.first);
  if (thread_rank() == 0 && halves.groups.enabled()) {
    note_move(halves, model, shape, label, shift);
  }
  if (floats.centers == nullptr) return;  // streamed blocks make their own copies
  copy_center(mean, cols, shape, label, floats, halves);
  if (lists) list_moved_center(update.moved, halves, shape, label, position);
}

/// Tests the block's share of the centers against all others. One unsettled pair decides the
/// matter, so all blocks leave at the first that any of them finds.
__device__ __forceinline__ void test_gaps(const Update& update, const StopRule& rule,
                                          const BlockCoord& coord) {
  const int cols = update.format.cols;
  const Subwarp subwarp(cols);
  const Shape shape = update.models.shapes[coord.model];
  const double* centers = update.models.centers + shape.first * cols;
  const ::cuda::atomic_ref<std::int32_t, ::cuda::thread_scope_device> unsettled(
      update.notes[coord.model].unsettled);
  for (std::int64_t label = coord.block; label < shape.k; label += coord.blocks) {
    const double shift = update.shifts[shape.first + label];
    for (int start = 0; shift != 0 && start < shape.k; start += subwarp.per_block()) {
      const std::int64_t other = start + subwarp.in_block();
      bool found = thread_rank() == 0 && unsettled.load(::cuda::memory_order_relaxed) != 0;
      if (other < shape.k && other != label) {
        const double gap = subwarp.distance(centers + label * cols, centers + other * cols);
        found = found || !rule.settled(shift, gap, shape.k);
      }
      if (__syncthreads_or(found) == 0) continue;
      if (thread_rank() == 0) unsettled.fetch_or(1, ::cuda::memory_order_relaxed);
      return;
    }
  }
}

/// Follows `move_centers`. `scale` is that of the float32 screen.
static __global__ void __launch_bounds__(block_threads, subwarp_min_blocks)
    advance_models(Update update, StopRule rule, double scale) {
  const BlockCoord coord(update.models);
  const Status status = update.models.statuses[coord.model];
  if (!status.updates()) return;
  UpdateNotes& notes = update.notes[coord.model];
  const bool must_refill = update.must_refill(coord.model);
  const Shape shape = update.models.shapes[coord.model];
  const int moved = notes.moved;
  // Loosen the bounds by the moves, and test the stop rule.
  if (moved != 0) {
    for (std::int64_t cluster = shape.first + coord.block * block_threads + thread_rank();
         cluster < shape.first + shape.k; cluster += coord.blocks * block_threads) {
      update.drifts[cluster] =
          advance_drift(update.drifts[cluster], move_length(update.shifts[cluster], scale),
                        __uint_as_float(notes.longest_move));
    }
    if (rule.needs_gaps(status)) test_gaps(update, rule, coord);
  }
  // The last block to finish sets the status.
  if (!arrives_last(&notes.arrivals, coord.blocks)) return;
  if (update.moved.lists != nullptr) close_moved_list(update.moved, shape, coord.model, moved);
  if (thread_rank() != 0) return;
  update.models.statuses[coord.model] =
      must_refill ? Status{State::needs_refill, status.iterations}
                  : rule.advance(status, moved != 0, __ldcg(&notes.unsettled) == 0);
  notes = {};
}

}  // namespace warpmeans::cuda
