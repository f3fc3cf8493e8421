// Keeps the screens' copies of a center up to date.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/cuda/assign/screens.cuh"
#include "kernels/cuda/block_reduce.cuh"

namespace warpmeans::cuda {

/// The size of a block that serves one center.
inline int center_threads(int cols) { return std::min(round_up(cols, warp_lanes), block_threads); }

/// By a whole block.
__device__ __forceinline__ void copy_center(const double* center, int cols, const Shape& shape,
                                            int label, const FloatScreen& floats,
                                            const HalfScreen& halves) {
  for (int col = thread_rank(); col < cols; col += block_size()) {
    const std::int64_t at = floats.width != 0
                                ? (shape.first_float + label) * floats.width + col
                                : shape.first_float * cols +
                                      std::int64_t{col} * round_up(shape.k, float_vector) + label;
    floats.centers[at] = static_cast<float>(floats.scaling.apply(center[col], col));
  }
  if (halves.centers == nullptr) return;

  const std::int64_t position = shape.first_half + halves.position_of(shape, label);
  __half* copy = halves.centers + position * halves.center_pitch;
  HalfRounding rounding;
  for (int col = thread_rank(); col < cols; col += block_size()) {
    copy[col] = rounding.round(-halves.rows.scaling.apply(center[col], col));
  }
  rounding = {block_sum(rounding.square), block_sum(rounding.residual)};
  if (thread_rank() == 0) {
    halves.terms[position] = halves.rows.bound.center_terms(rounding);
  }
}

}  // namespace warpmeans::cuda
