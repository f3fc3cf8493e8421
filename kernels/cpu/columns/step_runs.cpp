// Vectorized loads, column sums, maps and small matrix products for preprocessing.
#include "kernels/cpu/columns/step_runs.hpp"

#include <cstring>
#include <type_traits>

#include "kernels/common/distance.hpp"
#include "kernels/cpu/panel.hpp"
#include "kernels/cpu/stage.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/columns/step_runs.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpmeans::cpu::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE void load_dense(const T* HWY_RESTRICT source, std::int64_t count,
                           double* HWY_RESTRICT values) {
  // The hardware's prefetcher stops at the end of each page.
  for (std::size_t byte = 0; byte < count * sizeof(T); byte += 64)
    prefetch_beyond(source, 4096 + byte);
  for (std::int64_t i = 0; i < count; ++i) values[i] = source[i];
}

void load_dense_rows(const Rows& rows, std::int64_t first, std::int64_t count, double* values) {
  if (rows.type == ElementType::float32) {
    load_dense(rows.typed<float>(first).first, count, values);
  } else {
    load_dense(rows.typed<double>(first).first, count, values);
  }
}

namespace hn = hwy::HWY_NAMESPACE;
using Four = hn::CappedTag<double, 4>;

template <class T, class D>
HWY_INLINE hn::Vec<D> load_widened(D d, const T* source) {
  if constexpr (std::is_same_v<T, double>) {
    return hn::LoadU(d, source);
  } else {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<T, D>{}, source));
  }
}

/// Turns a square of values from columns `step` apart into rows `cols` apart.
template <class T, class D>
HWY_INLINE void turn_square(D d, const T* source, std::int64_t step, double* values,
                            std::int64_t cols) {
  if constexpr (hn::MaxLanes(D{}) == 4) {
    hn::Vec<D> columns[4];
    for (int i = 0; i < 4; ++i) columns[i] = load_widened(d, source + i * step);
    const auto even_left = InterleaveLower(d, columns[0], columns[1]);
    const auto odd_left = InterleaveUpper(d, columns[0], columns[1]);
    const auto even_right = InterleaveLower(d, columns[2], columns[3]);
    const auto odd_right = InterleaveUpper(d, columns[2], columns[3]);
    hn::StoreU(ConcatLowerLower(d, even_right, even_left), d, values);
    hn::StoreU(ConcatLowerLower(d, odd_right, odd_left), d, values + cols);
    hn::StoreU(ConcatUpperUpper(d, even_right, even_left), d, values + 2 * cols);
    hn::StoreU(ConcatUpperUpper(d, odd_right, odd_left), d, values + 3 * cols);
  } else {
    for (int i = 0; i < 16; ++i) values[i % 4 * cols + i / 4] = source[i / 4 * step + i % 4];
  }
}

/// For at least 4 rows and columns. The last squares overlap the ones before.
template <class T>
HWY_INLINE void load_by_squares(const T* source, std::int64_t step, int rows, int cols,
                                double* values) {
  for (int next_col = 0; next_col < cols; next_col += 4) {
    const int col = std::min(next_col, cols - 4);
    for (int next_row = 0; next_row < rows; next_row += 4) {
      const std::int64_t row = std::min(next_row, rows - 4);
      const T* corner = source + col * step + row;
      // Each column is a stream of its own, and they are more than the hardware follows.
      if (next_row * sizeof(T) % 64 == 0) {
        for (int i = 0; i < 4; ++i) prefetch_beyond(corner + i * step, 384);
      }
      turn_square(Four{}, corner, step, values + row * cols + col, cols);
    }
  }
}

void load_column_major(const Rows& rows, std::int64_t first, int count, double* values) {
  if (rows.type == ElementType::float32) {
    load_by_squares(rows.typed<float>(first).first, rows.strides.col, count, rows.cols, values);
  } else {
    load_by_squares(rows.typed<double>(first).first, rows.strides.col, count, rows.cols, values);
  }
}

template <Curve curve>
HWY_INLINE void sum_fields(const double* HWY_RESTRICT values, std::int64_t end,
                           const double* HWY_RESTRICT scalings, std::int64_t size,
                           double* HWY_RESTRICT count, double* HWY_RESTRICT sum,
                           double* HWY_RESTRICT squares, double* HWY_RESTRICT min,
                           double* HWY_RESTRICT max) {
  for (std::int64_t i = 0; i < end; ++i) {
    ColumnSums sums{count[i], sum[i], squares[i], min[i], max[i]};
    sums.add(curve, values[i], {scalings[i], scalings[size + i], scalings[2 * size + i]});
    count[i] = sums.count;
    sum[i] = sums.sum;
    squares[i] = sums.squares;
    min[i] = sums.min;
    max[i] = sums.max;
  }
}

template <Curve curve>
HWY_INLINE void sum_along(const double* values, std::int64_t count, const double* scalings,
                          std::int64_t size, double* sums) {
  sum_fields<curve>(values, padded_run(count), scalings, size, sums, sums + size, sums + 2 * size,
                    sums + 3 * size, sums + 4 * size);
}

void sum_run(Curve curve, const double* values, std::int64_t count, const double* scalings,
             std::int64_t size, double* sums) {
  switch (curve) {
    case Curve::identity: return sum_along<Curve::identity>(values, count, scalings, size, sums);
    case Curve::signed_logarithm:
      return sum_along<Curve::signed_logarithm>(values, count, scalings, size, sums);
    case Curve::yeo_johnson:
      return sum_along<Curve::yeo_johnson>(values, count, scalings, size, sums);
  }
}

template <Formula formula>
HWY_INLINE void map_with(double* HWY_RESTRICT values, std::int64_t count,
                         const double* HWY_RESTRICT fields, std::int64_t size) {
  const std::int64_t end = padded_run(count);
  for (std::int64_t i = 0; i < end; ++i) {
    values[i] = map_value(formula, values[i], {fields[i], fields[size + i], fields[2 * size + i]});
  }
}

void map_run(Formula formula, double* values, std::int64_t count, const double* fields,
             std::int64_t size) {
  switch (formula) {
    case Formula::fill: return map_with<Formula::fill>(values, count, fields, size);
    case Formula::clip: return map_with<Formula::clip>(values, count, fields, size);
    case Formula::subtract: return map_with<Formula::subtract>(values, count, fields, size);
    case Formula::scale: return map_with<Formula::scale>(values, count, fields, size);
    case Formula::unscale: return map_with<Formula::unscale>(values, count, fields, size);
    case Formula::power: return map_with<Formula::power>(values, count, fields, size);
    case Formula::unpower: return map_with<Formula::unpower>(values, count, fields, size);
  }
}

void unit_length_run(double* values, int rows, int cols) {
  // In two loops, so that the roots and quotients of neighboring rows overlap.
  double scales[run_values];
  for (int row = 0; row < rows; ++row) scales[row] = unit_scale(values + row * cols, cols);
  for (int row = 0; row < rows; ++row, values += cols) {
    for (int col = 0; col < cols; ++col) values[col] = unit_length_value(values[col], scales[row]);
  }
}

template <class Real, class Result>
HWY_INLINE std::int64_t store_as(const Result& result, std::int64_t count, StepOutput output,
                                 std::int64_t index) {
  int faults = 0;
  for (std::int64_t i = 0; i < count; ++i) faults += !output.store_as<Real>(index + i, result[i]);
  if (faults == 0) return -1;
  std::int64_t i = 0;
  while (output.store_as<Real>(index + i, result[i])) ++i;
  return index + i;
}

std::int64_t store_run(const double* results, std::int64_t count, StepOutput output,
                       std::int64_t index) {
  return output.is_float64 ? store_as<double>(results, count, output, index)
                           : store_as<float>(results, count, output, index);
}

/// A block of a matrix product, whose sums take at most half of the registers.
template <class Real, int vectors = 2>
struct Tile {
  static constexpr int vector_bytes = std::clamp<int>(HWY_MAX_BYTES, 16, 64);
  static constexpr int rows = vector_bytes == 64 ? 8 : 4;
  static constexpr int lanes = vector_bytes / sizeof(Real);
  static constexpr int cols = vectors * lanes;
  static_assert(run_padding % rows == 0 && PaddedProjection<Real>::padding % cols == 0);

  typedef Real Vector  // NOLINT(modernize-use-using): GCC would drop the attributes
      __attribute__((vector_size(vector_bytes), aligned(vector_bytes)));

  Vector sums[rows][vectors];

  HWY_INLINE void multiply(const Real* left, Strides steps, const Real* right, std::int64_t stride,
                           int depth) {
    for (auto& row : sums) {
      for (Vector& sum : row) sum = Vector{};
    }
    for (int t = 0; t < depth; ++t, left += steps.col, right += stride) {
      Vector weights[vectors];
      for (int v = 0; v < vectors; ++v) std::memcpy(&weights[v], right + v * lanes, vector_bytes);
      for (int i = 0; i < rows; ++i) {
        for (int v = 0; v < vectors; ++v) add_product(sums[i][v], left[i * steps.row], weights[v]);
      }
    }
  }

  /// target = sums + addend, a row at a time from the top.
  HWY_INLINE void write(Real* target, std::int64_t stride, const Real* addend,
                        std::int64_t addend_stride) const {
    for (int i = 0; i < rows; ++i, target += stride, addend += addend_stride) {
      for (int v = 0; v < vectors; ++v) {
        Vector total;
        std::memcpy(&total, addend + v * lanes, vector_bytes);
        total += sums[i][v];
        std::memcpy(target + v * lanes, &total, vector_bytes);
      }
    }
  }
};

void add_outer_products(const double* values, int rows, int cols, int height, int width,
                        double* sums, std::int64_t stride) {
  Tile<double> tile;
  for (int j = 0; j < width; j += tile.cols) {
    for (int i = 0; i < std::min(height, j + tile.cols); i += tile.rows) {
      tile.multiply(values + i, {1, cols}, values + j, cols, rows);
      tile.write(sums + i * stride + j, stride, sums + i * stride + j, stride);
    }
  }
}

template <class Real>
struct Required {
  const Real* values;
  HWY_INLINE Real operator[](std::int64_t i) const { return required(values[i]); }
};

/// The results are dense. The last tiles of a row spill into the rows below, so they go first.
template <int vectors, class Real>
HWY_INLINE void multiply_rows(const Real* values, int rows,
                              const PaddedProjection<Real>& projection, Real* results) {
  const auto [weights, offset, cols, width, stride] = projection;
  Tile<Real, vectors> tile;
  for (int j = round_up(width, tile.cols) - tile.cols; j >= 0; j -= tile.cols) {
    for (int i = 0; i < rows; i += tile.rows) {
      tile.multiply(values + i * cols, {cols, 1}, weights + j, stride, cols);
      tile.write(results + i * width + j, width, offset + j, 0);
    }
  }
}

template <class Real>
HWY_INLINE std::int64_t project_as(const double* HWY_RESTRICT centered, int rows,
                                   const PaddedProjection<Real>& projection,
                                   Real* HWY_RESTRICT scratch, StepOutput output,
                                   std::int64_t index) {
  const int width = projection.width;
  const std::int64_t size = padded_run(rows) * projection.cols;
  for (std::int64_t i = 0; i < size; ++i) scratch[i] = static_cast<Real>(centered[i]);
  Real* results = scratch + size;
  if (width <= Tile<Real>::lanes) {
    multiply_rows<1>(scratch, rows, projection, results);
  } else {
    multiply_rows<2>(scratch, rows, projection, results);
  }
  return store_as<Real>(Required<Real>{results}, std::int64_t{rows} * width, output, index);
}

std::int64_t project_floats(const double* centered, int rows,
                            const PaddedProjection<float>& projection, float* scratch,
                            StepOutput output, std::int64_t index) {
  return project_as(centered, rows, projection, scratch, output, index);
}

std::int64_t project_doubles(const double* centered, int rows,
                             const PaddedProjection<double>& projection, double* scratch,
                             StepOutput output, std::int64_t index) {
  return project_as(centered, rows, projection, scratch, output, index);
}

}  // namespace
}  // namespace warpmeans::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmeans::cpu {

HWY_EXPORT(load_dense_rows);
HWY_EXPORT(load_column_major);
HWY_EXPORT(sum_run);
HWY_EXPORT(map_run);
HWY_EXPORT(unit_length_run);
HWY_EXPORT(store_run);
HWY_EXPORT(add_outer_products);
HWY_EXPORT(project_floats);
HWY_EXPORT(project_doubles);

namespace {

template <class T>
void load_strided(const T* source, Strides strides, int rows, int cols, double* values) {
  if (strides.row == 1 && rows * sizeof(T) >= 16) {
    // Each column is a stream of its own, and they are more than the hardware's prefetcher follows.
    for (int col = 0; col < cols; ++col) {
      const T* column = source + col * strides.col;
      prefetch_beyond(column, 256);
      for (int row = 0; row < rows; ++row) values[row * cols + col] = widen(column[row]);
    }
    return;
  }
  for (int row = 0; row < rows; ++row, values += cols) {
    const T* first = source + row * strides.row;
    for (int col = 0; col < cols; ++col) values[col] = widen(first[col * strides.col]);
  }
}

}  // namespace

void load_rows(const Rows& rows, std::int64_t first, int count, double* values) {
  const std::int64_t size = std::int64_t{count} * rows.cols;
  const bool common = rows.type == ElementType::float32 || rows.type == ElementType::float64;
  if (common && rows.strides.col == 1 && rows.strides.row == rows.cols) {
    HWY_DYNAMIC_DISPATCH(load_dense_rows)(rows, first, size, values);
  } else if (common && rows.strides.row == 1 && std::min(count, rows.cols) >= 4) {
    HWY_DYNAMIC_DISPATCH(load_column_major)(rows, first, count, values);
  } else {
    with_element_type(rows.type, [&](auto tag) {
      load_strided(rows.typed<decltype(tag)>(first).first, rows.strides, count, rows.cols, values);
    });
  }
  std::fill(values + size, values + padded_run(size), NAN);
}

void sum_run(Curve curve, const double* values, std::int64_t count, const double* scalings,
             std::int64_t size, double* sums) {
  HWY_DYNAMIC_DISPATCH(sum_run)(curve, values, count, scalings, size, sums);
}

void map_run(Formula formula, double* values, std::int64_t count, const double* coefficients,
             std::int64_t size) {
  HWY_DYNAMIC_DISPATCH(map_run)(formula, values, count, coefficients, size);
}

void unit_length_run(double* values, int rows, int cols) {
  HWY_DYNAMIC_DISPATCH(unit_length_run)(values, rows, cols);
}

std::int64_t store_run(const double* results, std::int64_t count, StepOutput output,
                       std::int64_t index) {
  return HWY_DYNAMIC_DISPATCH(store_run)(results, count, output, index);
}

void add_outer_products(const double* values, int rows, int cols, int height, int width,
                        double* sums, std::int64_t stride) {
  HWY_DYNAMIC_DISPATCH(add_outer_products)(values, rows, cols, height, width, sums, stride);
}

std::int64_t project_rows(const double* centered, int rows,
                          const PaddedProjection<float>& projection, float* scratch,
                          StepOutput output, std::int64_t index) {
  return HWY_DYNAMIC_DISPATCH(project_floats)(centered, rows, projection, scratch, output, index);
}

std::int64_t project_rows(const double* centered, int rows,
                          const PaddedProjection<double>& projection, double* scratch,
                          StepOutput output, std::int64_t index) {
  return HWY_DYNAMIC_DISPATCH(project_doubles)(centered, rows, projection, scratch, output, index);
}

}  // namespace warpmeans::cpu
#endif
