// The passes of preprocessing, called from src/backends/cpu/columns. They see a few whole rows as
// one flat run of values, with each column's parameters repeated along it, so that narrow rows fill
// vectors as well as wide ones.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/columns/column_sums.hpp"
#include "kernels/common/columns/step_formulas.hpp"

namespace warpmeans::cpu {

/// Runs and the sides of a product are padded to a multiple of this.
inline constexpr int run_padding = 16;

inline constexpr std::int64_t padded_run(std::int64_t values) {
  return (values + run_padding - 1) & -std::int64_t{run_padding};
}

/// So many values, their parameters and their sums stay in the first-level cache.
inline constexpr int run_values = 256;

struct RunShape {
  int rows;
  /// With padding.
  std::int64_t size;

  explicit RunShape(int cols)
      : rows(std::max(run_values / cols, 1)), size(padded_run(std::int64_t{rows} * cols)) {}
};

// Structures along a run are stored by field: all of the first, then all of the second, and so on,
// each RunShape::size long.

/// Reads `count` rows from `first` on into dense float64 rows, and pads them with NaN.
void load_rows(const Rows& rows, std::int64_t first, int count, double* values);

/// Adds a loaded run of `count` values to `sums`: ColumnSums by field, as `scalings` are.
void sum_run(Curve curve, const double* values, std::int64_t count, const double* scalings,
             std::int64_t size, double* sums);

/// Applies `map_value` to a loaded run in place, with Coefficients by field.
void map_run(Formula formula, double* values, std::int64_t count, const double* coefficients,
             std::int64_t size);

/// Applies `unit_length_value` to a loaded run in place.
void unit_length_run(double* values, int rows, int cols);

/// Stores `count` results from `index` on. Returns the index of the first at fault, or -1.
std::int64_t store_run(const double* results, std::int64_t count, StepOutput output,
                       std::int64_t index);

/// For dense rows of `cols` values, adds the products of columns i and j to sums[i * stride + j],
/// for i below `height` and j from i to `width`. Both are padded, so it also reads past each row.
void add_outer_products(const double* values, int rows, int cols, int height, int width,
                        double* sums, std::int64_t stride);

/// A projection in the type of its result, with each row of weights and the offset padded.
template <class Real>
struct PaddedProjection {
  /// Two of the widest vectors.
  static constexpr int padding = 128 / sizeof(Real);

  const Real* weights;
  const Real* offset;
  int cols;
  int width;
  int stride;
};

/// Projects dense centered rows and ends as `store_run` does. It reads padded_run(rows) rows, and
/// `scratch` holds as many rows of `cols` + `stride` values.
std::int64_t project_rows(const double* centered, int rows,
                          const PaddedProjection<float>& projection, float* scratch,
                          StepOutput output, std::int64_t index);
std::int64_t project_rows(const double* centered, int rows,
                          const PaddedProjection<double>& projection, double* scratch,
                          StepOutput output, std::int64_t index);

}  // namespace warpmeans::cpu
