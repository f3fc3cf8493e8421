// The float32 screen for rows of up to 32 columns: direct differences, fused with the argmin and
// the confirmation. Launched by the `Labeler`, as the only kernel of an assignment.
//
// A block reads a tile of rows once, and every model scores it from shared memory. A thread holds
// two rows in registers, so that each load of four center values feeds 16 operations.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/common/distance.hpp"
#include "kernels/cuda/assign/screens.cuh"

namespace warpmeans::cuda {

inline constexpr int narrow_max_threads = 128;
inline constexpr int narrow_rows_per_thread = 2;

/// Each thread tests the bounds of at most this many rows of a tile.
inline constexpr int narrow_tests_per_thread = 4;

/// An odd number of 16-byte chunks, so that neighboring rows fall in different banks.
WM_SHARED constexpr int narrow_pitch(int width) { return width | 4; }

inline std::size_t narrow_shared_bytes(int width, int tile_rows) {
  return tile_rows * (narrow_pitch(width) * sizeof(float) + sizeof(std::uint16_t));
}

/// Whether the rows can be read 16 bytes at a time and need no conversion.
WM_SHARED bool loads_in_chunks(const Rows& rows, const ScreenScaling& scaling) {
  return rows.type == ElementType::float32 && scaling.origin == nullptr && rows.strides.col == 1 &&
         rows.cols % 4 == 0 && rows.strides.row % 4 == 0 &&
         reinterpret_cast<std::uintptr_t>(rows.data) % sizeof(float4) == 0;
}

/// Copies `count` rows to shared memory: those in the slots that are `listed`, or the first ones if
/// that is null.
template <int Width>
__device__ __forceinline__ void stage_narrow_rows(const Rows& rows, const ScreenScaling& scaling,
                                                  std::int64_t first, const std::uint16_t* listed,
                                                  int count, float* tile) {
  constexpr int batch = 4;  // loads that are in flight before the first is stored
  const auto stage = [&](int pieces, auto load) {
    using Piece = decltype(load(0, 0));
    for (int start = thread_rank(); start < count * pieces; start += batch * block_size()) {
      Piece values[batch];
      int positions[batch];
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        const int item =
            start + i * block_size() < count * pieces ? start + i * block_size() : start;
        const int slot = listed != nullptr ? listed[item / pieces] : item / pieces;
        const int col = item % pieces * (Width / pieces);
        values[i] = col < rows.cols ? load(first + slot, col) : Piece{};
        positions[i] = slot * narrow_pitch(Width) + col;
      }
#pragma unroll
      for (int i = 0; i < batch; ++i) *reinterpret_cast<Piece*>(tile + positions[i]) = values[i];
    }
  };
  if (loads_in_chunks(rows, scaling)) {
    return stage(Width / 4, [&](std::int64_t row, int col) {
      return __ldg(reinterpret_cast<const float4*>(rows.typed<float>(row).first + col));
    });
  }
  with_element_type(rows.type, [&](auto tag) {
    stage(Width, [&](std::int64_t row, int col) {
      return scaling.narrow(rows.typed<decltype(tag)>(row), col);
    });
  });
}

__device__ __forceinline__ float add_squares(float4 row, float4 center, float sum) {
  sum = fmaf(row.x - center.x, row.x - center.x, sum);
  sum = fmaf(row.y - center.y, row.y - center.y, sum);
  sum = fmaf(row.z - center.z, row.z - center.z, sum);
  return fmaf(row.w - center.w, row.w - center.w, sum);
}

/// Scores the staged rows in `slots` against k centers.
template <int Width>
__device__ __forceinline__ void score_narrow_rows(const float* tile,
                                                  const int (&slots)[narrow_rows_per_thread],
                                                  const float4* centers, int k,
                                                  FloatTopTwo (&found)[narrow_rows_per_thread]) {
  float4 values[narrow_rows_per_thread][Width / 4];
#pragma unroll
  for (int i = 0; i < narrow_rows_per_thread; ++i) {
    const auto* row = reinterpret_cast<const float4*>(tile + slots[i] * narrow_pitch(Width));
#pragma unroll
    for (int chunk = 0; chunk < Width / 4; ++chunk) values[i][chunk] = row[chunk];
  }
#pragma unroll 2
  for (int label = 0; label < k; ++label, centers += Width / 4) {
    float scores[narrow_rows_per_thread] = {};
#pragma unroll
    for (int chunk = 0; chunk < Width / 4; ++chunk) {
      const float4 center = __ldg(centers + chunk);
#pragma unroll
      for (int i = 0; i < narrow_rows_per_thread; ++i) {
        scores[i] = add_squares(values[i][chunk], center, scores[i]);
      }
    }
#pragma unroll
    for (int i = 0; i < narrow_rows_per_thread; ++i) found[i].offer(scores[i], label);
  }
}

/// Labels a scored row. If several centers survive, the canonical distance decides among them.
__device__ __forceinline__ void decide_narrow_row(const Pass& pass, const FloatScreen& screen,
                                                  int model, std::int64_t row, const float* values,
                                                  FloatTopTwo found) {
  const int cols = pass.rows.cols;
  float magnitudes = 0;
  if (screen.bound.needs_magnitudes()) {
    for (int col = 0; col < cols; ++col) magnitudes += fabsf(values[col]);
  }
  const float error = screen.bound.row_error(magnitudes);
  const float upper_bound = screen.bound.upper(found.best, error);
  const float bound_gap = screen.bound.lower(found.second, error) - upper_bound;
  if (!(bound_gap > 0)) {
    const Shape shape = pass.models.shapes[model];
    double least = INFINITY;
    for (int label = 0; label < shape.k; ++label) {
      const float* copy = screen.centers + (shape.first_float + label) * screen.width;
      float score = 0;
      for (int col = 0; col < cols; ++col) {
        score = fmaf(values[col] - copy[col], values[col] - copy[col], score);
      }
      if (screen.bound.rules_out(score, error, upper_bound)) continue;
      if (pass.tally != nullptr) atomicAdd(&pass.tally->distances, 1);
      const double distance = squared_distance(
          pass.rows[row], pass.models.centers + (shape.first + label) * cols, cols);
      if (distance < least) {
        least = distance;
        found.label = label;
      }
    }
  }
  ModelLabels(pass, model).assign(row, found.label, bound_gap);
}

/// Lists the slots of the tile whose bounds fail.
__device__ __forceinline__ void queue_active_slots(const ModelLabels& labels, std::int64_t first,
                                                   int size, std::uint16_t* queue, int* queued) {
  const unsigned active = labels.active_among<narrow_tests_per_thread>(first + thread_rank(),
                                                                       block_size(), first + size);
#pragma unroll
  for (int i = 0; i < narrow_tests_per_thread; ++i) {
    const auto slot = static_cast<std::uint16_t>(thread_rank() + i * block_size());
    if ((active >> i & 1) != 0) queue[atomicAdd(queued, 1)] = slot;
  }
}

/// One tile for each block along x. If there are few tiles, the models are divided among the blocks
/// along y.
template <int Width>
__global__ void __launch_bounds__(narrow_max_threads, Width <= 8    ? 5
                                                      : Width <= 16 ? 4
                                                                    : 3)
    screen_narrow(Pass pass, FloatScreen screen, int tile_rows) {
  static_assert(narrow_rows_per_thread == 2);
  __shared__ int queued[2];  // models take turns, so that resetting one needs no barrier
  float* tile = dynamic_shared<float>();
  auto* queue = reinterpret_cast<std::uint16_t*>(tile + tile_rows * narrow_pitch(Width));
  const std::int64_t first = pass.range.begin + std::int64_t{blockIdx.x} * tile_rows;
  const auto size = static_cast<int>(min(std::int64_t{tile_rows}, pass.range.end - first));

  int turn = 0;
  bool staged = false;
  for (auto model = static_cast<int>(blockIdx.y); model < pass.models.count; model += gridDim.y) {
    if (!pass.covers(model)) continue;

    // List the tile's active rows under this model.
    if (turn == 0) {
      if (thread_rank() == 0) queued[0] = 0;
      __syncthreads();
    }
    queue_active_slots(ModelLabels(pass, model), first, size, queue, &queued[turn % 2]);
    __syncthreads();
    const int active = queued[turn++ % 2];
    if (thread_rank() == 0) {
      queued[turn % 2] = 0;
      if (pass.tally != nullptr) atomicAdd(&pass.tally->float_rows, active);
    }

    // Load the tile for the first model that needs it.
    if (active > 0 && !staged) {
      // The block's last model shares the rows with no other, so it reads only those it needs.
      const bool last = model + static_cast<int>(gridDim.y) >= pass.models.count;
      stage_narrow_rows<Width>(pass.rows, screen.scaling, first, last ? queue : nullptr,
                               last ? active : size, tile);
      staged = true;
      __syncthreads();
    }

    // Score two active rows in each thread, and label them.
    const Shape shape = pass.models.shapes[model];
    const auto* centers =
        reinterpret_cast<const float4*>(screen.centers + shape.first_float * Width);
    for (int entry = 2 * warp_lanes * warp_rank() + lane_rank(); entry < active;
         entry += 2 * block_size()) {
      const int rows_held = entry + warp_lanes < active ? 2 : 1;
      const int slots[] = {queue[entry], queue[entry + (rows_held - 1) * warp_lanes]};
      FloatTopTwo found[2];
      score_narrow_rows<Width>(tile, slots, centers, shape.k, found);
#pragma unroll 1
      for (int i = 0; i < rows_held; ++i) {
        const int slot = i == 0 ? slots[0] : slots[1];
        decide_narrow_row(pass, screen, model, first + slot, tile + slot * narrow_pitch(Width),
                          i == 0 ? found[0] : found[1]);
      }
    }
    __syncthreads();
  }
}

}  // namespace warpmeans::cuda
