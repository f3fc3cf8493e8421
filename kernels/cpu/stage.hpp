// The only CPU kernels that read the caller's memory, and so the only ones that know its type.
#pragma once

#include <cstdint>
#include <limits>

#include "kernels/common/rows.hpp"
#include "kernels/cpu/panel.hpp"

namespace warpmeans::cpu {

/// The screens' coordinates: (value - origin) * scale.
struct ScreenScaling {
  /// The origin, repeated for each row of a panel. Unless rows are float64, it is a float32.
  const double* origin;
  const float* origin32;
  double scale;
};

/// The relative error of a scaled value: a difference, the scale and a product are rounded.
inline constexpr float scaling_error = 0x1p-22F;

struct Magnitudes {
  double smallest_nonzero = std::numeric_limits<double>::infinity();
  /// NaN if any value is.
  double largest = 0;
};

/// Of the stored values of `count` rows from `first`.
Magnitudes survey(const Rows& rows, std::int64_t first, std::int64_t count);

/// Copies up to 16 rows as float64, `padded(cols)` apart. Leaves the padding as it is.
void stage_rows(const Rows& rows, const std::int32_t* which, int count, double* out);

/// How many staged rows stay in the first-level cache beside what they meet.
inline int staged_together(int cols) { return std::clamp(2048 / cols, 1, panel_rows); }

/// `stage_rows` for any number of consecutive rows.
void stage_range(const Rows& rows, std::int64_t first, int count, double* out);

/// Copies a panel as float64, 16 values for each column.
void stage_columns(const Rows& rows, const Panel& panel, double* out);

/// Copies some panels centered and scaled, rows `stride` apart.
void stage_scaled(const Rows& rows, const RowOrder& order, std::int64_t first_panel,
                  std::int64_t panels, const ScreenScaling& scaling, float* out,
                  std::int64_t stride);

/// The address may lie past the end of the matrix, so it is not formed by pointer arithmetic.
__attribute__((always_inline)) inline void prefetch_beyond(const void* data, std::uintptr_t bytes) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(data) + bytes));
}

/// Starts loading rows that will be staged soon, which are scattered and seldom in cache.
class RowPrefetcher {
 public:
  WM_SHARED explicit RowPrefetcher(const Rows& rows)
      : data_(static_cast<const char*>(rows.data)), positions_(rows.positions) {
    const std::int64_t element = element_bytes(rows.type);
    row_bytes_ = rows.strides.row * element;
    step_ = rows.strides.col == 1 ? 64 : rows.strides.col * element;
    last_ = (rows.cols - 1) * rows.strides.col * element;
    lines_ =
        std::min<std::int64_t>(64, rows.strides.col == 1 ? divide_up(last_, 64) : rows.cols - 1);
  }

  WM_SHARED void operator()(std::int64_t row) const {
    const char* first = data_ + (positions_ != nullptr ? positions_[row] : row) * row_bytes_;
    for (std::int64_t line = 0; line < lines_; ++line)
      __builtin_prefetch(first + line * step_, 0, 2);
    __builtin_prefetch(first + last_, 0, 2);
  }

 private:
  const char* data_;
  const std::int32_t* positions_;
  std::int64_t row_bytes_;
  std::int64_t step_;
  std::int64_t last_;
  std::int64_t lines_;
};

}  // namespace warpmeans::cpu
