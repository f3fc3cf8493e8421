// Writes the screens' float32 and float16 copies of one center. `copy_centers` calls it at the
// start, and `move_centers` after each update.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/cuda/assign/screens.cuh"
#include "kernels/cuda/block_reduce.cuh"

namespace warpmeans::cuda {

/// The size of a block that serves one center.
inline int center_threads(int cols) { return std::min(round_up(cols, warp_lanes), block_threads); }

/// Called by a whole block.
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

  // The float16 copy is negated, so that the tensor cores add -x.c. Its rounding error is measured.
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
