// Validates the input and finds the range of its magnitudes, which sizes the exact sums. Launched
// once for each input by src/backends/cuda/input.cu.
#pragma once

#include <cfloat>
#include <cstdint>

#include "kernels/cuda/block_reduce.cuh"
#include "kernels/cuda/subwarp.cuh"

namespace warpmeans::cuda {

/// Magnitudes are held as the bits of a float64, which order as the values do.
struct Survey {
  static constexpr Word none = ~Word{0};

  /// The least row * cols + col that is at fault.
  Word fault = none;
  /// Among the values that are not 0.
  Word smallest = none;
  Word largest = 0;
  /// Counted for weights only.
  Word positive = 0;
};

/// Called by a whole block. A thread that saw no value but 0 passes a `largest` of 0.
__device__ __forceinline__ void report_magnitudes(double smallest, double largest, Survey* survey) {
  const Word low = block_reduce(largest > 0 ? cast_bits<Word>(smallest) : Survey::none,
                                [](Word a, Word b) { return min(a, b); });
  const Word high =
      block_reduce(cast_bits<Word>(largest), [](Word a, Word b) { return max(a, b); });
  if (thread_rank() != 0) return;
  atomicMin(&survey->smallest, low);
  atomicMax(&survey->largest, high);
}

/// Neighboring threads read along the shorter stride, four values at a time. Values narrower than
/// float64 are compared as float32.
template <class T>
__device__ __forceinline__ void survey_typed_values(const Rows& rows, Survey* survey) {
  using Real = decltype(widen(T{}));
  constexpr int batch = 4;
  const auto limit = static_cast<Real>(sizeof(Real) == sizeof(double) ? max_magnitude : FLT_MAX);
  const bool by_row = llabs(rows.strides.col) <= llabs(rows.strides.row);
  const std::int64_t length = by_row ? rows.cols : rows.count;
  const std::int64_t lines = by_row ? rows.count : rows.cols;
  const Strides steps = by_row ? rows.strides : Strides{rows.strides.col, rows.strides.row};
  const std::int64_t line_step = grid_size() / length;
  const std::int64_t place_step = grid_size() % length;

  Real smallest = limit;
  Real largest = 0;
  Word fault = Survey::none;
  for (std::int64_t line = grid_rank() / length, place = grid_rank() % length; line < lines;) {
    Real magnitudes[batch];
    std::int64_t indices[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      const T* values = static_cast<const T*>(rows.data);
      magnitudes[i] = line < lines ? fabs(widen(values[line * steps.row + place * steps.col])) : 0;
      indices[i] = by_row ? line * length + place : place * lines + line;
      place += place_step;
      line += line_step + (place >= length ? 1 : 0);
      place -= place >= length ? length : 0;
    }
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (!(magnitudes[i] <= limit)) fault = min(fault, static_cast<Word>(indices[i]));
      if (magnitudes[i] != 0) smallest = min(smallest, magnitudes[i]);
      largest = max(largest, magnitudes[i]);
    }
  }
  if (fault != Survey::none) atomicMin(&survey->fault, fault);
  report_magnitudes(smallest, largest, survey);
}

/// A fault is a value that is NaN or too large.
static __global__ void __launch_bounds__(block_threads) survey_values(Rows rows, Survey* survey) {
  with_element_type(rows.type, [&](auto tag) { survey_typed_values<decltype(tag)>(rows, survey); });
}

/// Writes each row's `unit_scale`, and surveys those. A fault is a row of length 0.
static __global__ void __launch_bounds__(block_threads, subwarp_min_blocks)
    survey_lengths(Rows rows, double* scales, Survey* survey) {
  const Subwarp subwarp(rows.cols);
  double smallest = DBL_MAX;
  double largest = 0;
  for (std::int64_t row = subwarp.in_grid(); row < rows.count; row += subwarp.per_grid()) {
    const double square = subwarp.row_to(rows, row, Origin{});
    if (!subwarp.is_leader()) continue;
    // Only a very short row needs the care that `unit_scale` takes.
    const double scale = square >= 0x1p-800 ? 1.0 / sqrt(square) : unit_scale(rows[row], rows.cols);
    if (scale == 0) atomicMin(&survey->fault, static_cast<Word>(row));
    scales[row] = scale;
    smallest = min(smallest, scale);
    largest = max(largest, scale);
  }
  report_magnitudes(smallest, largest, survey);
}

/// Surveys the weights. A fault is one that is negative or not finite.
static __global__ void __launch_bounds__(block_threads)
    survey_column(Rows weights, Survey* survey) {
  double smallest = DBL_MAX;
  double largest = 0;
  Word positive = 0;
  for (std::int64_t row = grid_rank(); row < weights.count; row += grid_size()) {
    const double weight = weights.value(row, 0);
    if (!(weight >= 0 && weight <= DBL_MAX)) atomicMin(&survey->fault, static_cast<Word>(row));
    if (!(weight > 0)) continue;
    ++positive;
    smallest = min(smallest, weight);
    largest = max(largest, weight);
  }
  report_magnitudes(smallest, largest, survey);
  positive = block_sum(positive);
  if (thread_rank() == 0) atomicAdd(&survey->positive, positive);
}

}  // namespace warpmeans::cuda
