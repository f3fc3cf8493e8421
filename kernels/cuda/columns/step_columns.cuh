// Preprocessing kernels that treat each value alone, launched by
// src/backends/cuda/columns/columns.cu. A thread keeps to one column, so that its parameters stay
// in registers, and neighboring threads take neighboring values of a dense matrix.
#pragma once

#include <cstdint>

#include "kernels/common/columns/column_sums.hpp"
#include "kernels/common/columns/step_formulas.hpp"
#include "kernels/cuda/block.cuh"

namespace warpmeans::cuda {

/// Where a kernel's results go, and the least index of one at fault.
struct CheckedOutput {
  StepOutput output;
  unsigned long long* fault;

  __device__ void store(std::int64_t index, double result) const {
    if (!output.store(index, result)) atomicMin(fault, static_cast<unsigned long long>(index));
  }
};

/// Thread `index` of a grid takes rows `group`, `group` + groups, ... of column `col`.
struct ColumnThread {
  std::int64_t index;
  std::int64_t group;
  int col;

  __device__ explicit ColumnThread(int cols)
      : index(grid_rank()), group(index / cols), col(static_cast<int>(index % cols)) {}
};

/// `partial` is groups x cols.
static __global__ void sum_column_groups(Rows rows, std::int64_t groups, Curve curve,
                                         const ColumnScaling* scalings, ColumnSums* partial) {
  const ColumnThread thread(rows.cols);
  if (thread.group >= groups) return;
  const ColumnScaling scaling = scalings[thread.col];
  ColumnSums sums;
  for (std::int64_t row = thread.group; row < rows.count; row += groups) {
    sums.add(curve, rows.value(row, thread.col), scaling);
  }
  partial[thread.index] = sums;
}

/// Merges `count` x cols sums into their first `groups` rows.
static __global__ void fold_column_groups(ColumnSums* partial, std::int64_t count, int cols,
                                          std::int64_t groups) {
  const ColumnThread thread(cols);
  if (thread.group >= groups) return;
  ColumnSums sums;
  for (std::int64_t row = thread.group; row < count; row += groups) {
    sums.merge(partial[row * cols + thread.col]);
  }
  partial[thread.index] = sums;
}

static __global__ void map_column_groups(Rows rows, std::int64_t groups, Formula formula,
                                         const Coefficients* columns, CheckedOutput output) {
  const ColumnThread thread(rows.cols);
  if (thread.group >= groups) return;
  const Coefficients column = columns[thread.col];
  for (std::int64_t row = thread.group; row < rows.count; row += groups) {
    output.store(row * rows.cols + thread.col,
                 map_value(formula, rows.value(row, thread.col), column));
  }
}

/// Integers in the order of a column's `rank_value`s.
static __global__ void write_rank_keys(Rows rows, int col, std::uint64_t* keys) {
  const std::int64_t row = grid_rank();
  if (row >= rows.count) return;
  const auto bits = cast_bits<std::uint64_t>(rank_value(rows.value(row, col)));
  keys[row] = bits >> 63 != 0 ? ~bits : bits | std::uint64_t{1} << 63;
}

/// One thread for each rank.
static __global__ void read_rank_keys(const std::uint64_t* sorted, const std::int64_t* ranks,
                                      double* values) {
  const std::uint64_t key = sorted[ranks[threadIdx.x]];
  values[threadIdx.x] = cast_bits<double>(key >> 63 != 0 ? key << 1 >> 1 : ~key);
}

}  // namespace warpmeans::cuda
