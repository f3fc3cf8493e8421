// Preprocessing kernels whose results depend on a whole row: unit length, and PCA's projection.
// Launched by src/backends/cuda/columns/columns.cu.
#pragma once

#include <cstdint>

#include "kernels/common/distance.hpp"
#include "kernels/cuda/columns/step_columns.cuh"

namespace warpmeans::cuda {

inline constexpr int step_threads = 256;

/// A block measures one row with each thread, and then writes them all in order.
static __global__ void __launch_bounds__(step_threads)
    scale_to_unit_length(Rows rows, CheckedOutput output) {
  __shared__ double scales[step_threads];
  const int thread = static_cast<int>(threadIdx.x);
  const std::int64_t first = std::int64_t{blockIdx.x} * step_threads;
  const int count =
      static_cast<int>(rows.count - first < step_threads ? rows.count - first : step_threads);
  if (thread < count) scales[thread] = unit_scale(rows[first + thread], rows.cols);
  __syncthreads();
  for (int i = thread; i < count * rows.cols; i += step_threads) {
    const int row = i / rows.cols;
    const double value = rows.value(first + row, i % rows.cols);
    output.store(first * rows.cols + i, unit_length_value(value, scales[row]));
  }
}

/// preprocess::Projection on the card.
struct CardProjection {
  const Coefficients* origin;
  const double* weights;
  const double* offset;
  int width;
};

/// A block's results are `rows` x `side`, and it takes the columns of the input `side` at a time.
struct ProjectionTile {
  static constexpr int side = 16;
  static constexpr int thread_rows = 4;
  static constexpr int rows = side * thread_rows;
  static_assert(side * side == step_threads);
};

/// A plain tiled GEMM. cuBLAS would choose its own order of summation, and results must equal those
/// of the CPU.
template <class Real>
__global__ void __launch_bounds__(step_threads)
    project_rows(Rows rows, CardProjection projection, CheckedOutput output) {
  using Tile = ProjectionTile;
  // The extra column puts the two rows that a warp reads at once in different banks.
  __shared__ Real centered[Tile::rows][Tile::side + 1];
  __shared__ Real weights[Tile::side][Tile::side];
  const int x = static_cast<int>(threadIdx.x) % Tile::side;
  const int y = static_cast<int>(threadIdx.x) / Tile::side;
  const std::int64_t first_row = std::int64_t{blockIdx.x} * Tile::rows + y;

  for (int start = 0; start < projection.width; start += Tile::side) {
    const int j = start + x;
    Real sums[Tile::thread_rows] = {};
    for (int col = 0; col < rows.cols; col += Tile::side) {
      // Stage a tile of centered rows and one of weights.
      const int depth = rows.cols - col < Tile::side ? rows.cols - col : Tile::side;
      for (int i = 0; i < Tile::thread_rows; ++i) {
        const std::int64_t row = first_row + i * Tile::side;
        centered[y + i * Tile::side][x] = static_cast<Real>(
            row < rows.count && x < depth
                ? map_value(Formula::subtract, rows.value(row, col + x), projection.origin[col + x])
                : 0.0);
      }
      weights[y][x] =
          static_cast<Real>(y < depth && j < projection.width
                                ? projection.weights[std::int64_t{col + y} * projection.width + j]
                                : 0.0);
      __syncthreads();

      // Add the products in the order of the columns.
      for (int t = 0; t < depth; ++t) {
        for (int i = 0; i < Tile::thread_rows; ++i) {
          add_product(sums[i], centered[y + i * Tile::side][t], weights[t][x]);
        }
      }
      __syncthreads();
    }
    for (int i = 0; i < Tile::thread_rows; ++i) {
      const std::int64_t row = first_row + i * Tile::side;
      if (row >= rows.count || j >= projection.width) continue;
      output.store(row * projection.width + j,
                   required(sums[i] + static_cast<Real>(projection.offset[j])));
    }
  }
}

}  // namespace warpmeans::cuda
