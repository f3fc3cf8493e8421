// Picks rows out of the input: those of positive weight, or those that the host lists.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/common/weight_plan.hpp"
#include "kernels/cuda/block.cuh"

namespace warpmeans::cuda {

static __global__ void __launch_bounds__(block_threads)
    mark_positive(Rows weights, std::int32_t* marks) {
  for (std::int64_t position = grid_rank(); position < weights.count; position += grid_size()) {
    marks[position] = weights.value(position, 0) > 0 ? 1 : 0;
  }
}

/// `ranks` is the scan of the marks. It and `positions` are null if no row is left out, and
/// `scaled` if the weights are equal.
static __global__ void __launch_bounds__(block_threads)
    keep_positive(Rows weights, WeightPlan plan, const std::int32_t* ranks, std::int32_t* positions,
                  double* scaled) {
  for (std::int64_t position = grid_rank(); position < weights.count; position += grid_size()) {
    const double weight = weights.value(position, 0);
    if (weight == 0) continue;
    const std::int64_t row = ranks != nullptr ? ranks[position] : position;
    if (positions != nullptr) positions[row] = static_cast<std::int32_t>(position);
    if (scaled != nullptr) scaled[row] = plan.scaled(weight);
  }
}

static __global__ void __launch_bounds__(block_threads)
    gather_rows(Rows rows, const std::int64_t* list, std::int64_t count, double* values) {
  for (std::int64_t item = grid_rank(); item < count * rows.cols; item += grid_size()) {
    values[item] = rows.value(list[item / rows.cols], static_cast<int>(item % rows.cols));
  }
}

/// The same, with the values as they are stored.
static __global__ void __launch_bounds__(block_threads)
    gather_stored_rows(Rows rows, const std::int64_t* list, std::int64_t count, std::byte* values) {
  with_element_type(rows.type, [&](auto tag) {
    using T = decltype(tag);
    for (std::int64_t item = grid_rank(); item < count * rows.cols; item += grid_size()) {
      const TypedRow<T> row = rows.typed<T>(list[item / rows.cols]);
      reinterpret_cast<T*>(values)[item] = row.first[item % rows.cols * row.stride];
    }
  });
}

static __global__ void __launch_bounds__(block_threads)
    locate_rows(Rows rows, std::int64_t* list, std::int64_t count) {
  for (std::int64_t item = grid_rank(); item < count; item += grid_size()) {
    list[item] = rows.position(list[item]);
  }
}

}  // namespace warpmeans::cuda
