// Makes the float16 copy of the rows, and measures each row's rounding error for half_bound.cuh.
// Launched once by `RowCopies`.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/screens.cuh"
#include "kernels/cuda/subwarp.cuh"

namespace warpmeans::cuda {

/// Eight threads take a row, two columns each, and so write one sector at a time.
inline constexpr int half_row_multiple = 2 * distance_lanes;

static __global__ void __launch_bounds__(block_threads) copy_rows(Rows rows, HalfRows copy) {
  const int member = thread_rank() % distance_lanes;
  for (std::int64_t row = grid_rank() / distance_lanes; row < rows.count;
       row += grid_size() / distance_lanes) {
    HalfRounding rounding;
    with_element_type(rows.type, [&](auto tag) {
      const auto values = rows.typed<decltype(tag)>(row);
      const auto placed = [&](int col) {
        return col < rows.cols ? copy.scaling.apply(values[col], col) : 0.0;
      };
#pragma unroll 2
      for (int col = 2 * member; col < copy.pitch; col += half_row_multiple) {
        *reinterpret_cast<__half2*>(copy.values + row * copy.pitch + col) =
            __half2{rounding.round(placed(col)), rounding.round(placed(col + 1))};
      }
    });
    rounding = {fold_eight_lanes(rounding.square), fold_eight_lanes(rounding.residual)};
    if (member == 0) copy.terms[row] = copy.bound.row_terms(rounding);
  }
}

}  // namespace warpmeans::cuda
