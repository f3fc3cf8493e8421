// Converts the caller's rows, of any type and strides, into the layouts that CPU kernels read.
#include "kernels/cpu/stage.hpp"

#include <cstdlib>
#include <numeric>
#include <type_traits>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/stage.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpmeans::cpu::HWY_NAMESPACE {

// These are plain loops, which the compiler vectorizes for each instruction set.

template <class T>
Magnitudes survey(const Rows& rows, std::int64_t first, std::int64_t count) {
  // Without their sign, bit patterns are ordered like magnitudes, with NaN on top. Subtracting 1
  // sends zero to the top as well, out of the way of the minimum.
  using Bits = hwy::UnsignedFromSize<sizeof(T)>;
  constexpr Bits ones = std::numeric_limits<Bits>::max();
  constexpr Bits magnitude = std::is_same_v<T, std::uint8_t> ? ones : ones >> 1;
  const bool by_column = std::abs(rows.strides.row) < std::abs(rows.strides.col) || rows.cols == 1;
  std::int64_t lines = by_column ? rows.cols : count;
  std::int64_t length = by_column ? count : rows.cols;
  const std::int64_t line_step = by_column ? rows.strides.col : rows.strides.row;
  const std::int64_t step = by_column ? rows.strides.row : rows.strides.col;
  if (line_step == length * step) length *= std::exchange(lines, 1);

  Bits low = ones;
  Bits high = 0;
  for (std::int64_t line = 0; line < lines; ++line) {
    const T* values =
        static_cast<const T*>(rows.data) + first * rows.strides.row + line * line_step;
    for (std::int64_t i = 0; i < length; ++i) {
      const Bits bits = cast_bits<Bits>(values[i * step]) & magnitude;
      low = std::min(low, static_cast<Bits>(bits - 1));
      high = std::max(high, bits);
    }
  }
  if (high == 0) return {};
  return {widen(cast_bits<T>(static_cast<Bits>(low + 1))), widen(cast_bits<T>(high))};
}

/// Writes convert(value, col) to out[i * row_step + col * col_step] for each row which[i].
template <class T, class Out, class Convert>
HWY_INLINE void copy_rows(const Rows& rows, const std::int32_t* which, int count,
                          Out* HWY_RESTRICT out, std::int64_t row_step, std::int64_t col_step,
                          Convert convert) {
  const int cols = rows.cols;
  if (cols >= 8 && rows.strides.col == 1 && col_step == 1) {
    // Arithmetic comes between the copies, which leaves the hardware's prefetcher too little time.
    const bool streaming = count > 1 && which[count - 1] - which[0] == count - 1;
    const std::size_t ahead = streaming && rows.strides.row == cols ? cols * sizeof(T) : 0;
    for (int i = 0; i < count; ++i, out += row_step) {
      const TypedRow<T> row = rows.typed<T>(which[i]);
      for (std::size_t byte = 0; byte < ahead; byte += 64) prefetch_beyond(row.first, 4096 + byte);
      for (int col = 0; col < cols; ++col)
        out[col] = convert(widen(row.first[col]), row.scale, col);
    }
    return;
  }
  // Short loops run better along the rows, and column-major input is contiguous that way.
  TypedRow<T> typed[panel_rows];
  for (int i = 0; i < count; ++i) typed[i] = rows.typed<T>(which[i]);
  for (int col = 0; col < cols; ++col, out += col_step) {
    const std::int64_t offset = col * rows.strides.col;
    for (int i = 0; i < count; ++i) {
      out[i * row_step] = convert(widen(typed[i].first[offset]), typed[i].scale, col);
    }
  }
}

struct AsFloat64 {
  HWY_INLINE double operator()(double value, double scale, int /*col*/) const {
    return value * scale;
  }
};

struct Scaled {
  const double* origin;
  double scale;
  HWY_INLINE float operator()(double value, double row_scale, int col) const {
    return static_cast<float>((value * row_scale - origin[col]) * scale);
  }
};

struct Scaled32 {
  const float* origin;
  float scale;
  HWY_INLINE float operator()(float value, double /*row_scale*/, int col) const {
    return (value - origin[col]) * scale;
  }
};

template <class T, class Convert>
HWY_INLINE void scale_panels(const Rows& rows, const RowOrder& order, std::int64_t first,
                             std::int64_t panels, float* HWY_RESTRICT out, std::int64_t stride,
                             Convert convert) {
  const int cols = rows.cols;
  const bool dense = rows.strides.col == 1 && rows.strides.row == cols && stride == cols &&
                     order.rows == nullptr && rows.positions == nullptr && rows.scales == nullptr;
  for (std::int64_t index = first; index < first + panels; ++index, out += panel_rows * stride) {
    if (dense && (index + 1) * panel_rows <= order.count) {
      const T* values = static_cast<const T*>(rows.data) + index * panel_rows * cols;
      const std::size_t bytes = sizeof(T) * panel_rows * cols;
      for (std::size_t byte = 0; bytes <= 4096 && byte < bytes; byte += 64) {
        prefetch_beyond(values, 4096 + byte);
      }
      for (int i = 0; i < panel_rows * cols; ++i) out[i] = convert(widen(values[i]), 1.0, i);
    } else {
      copy_rows<T>(rows, Panel(order, index).rows, panel_rows, out, stride, 1, convert);
    }
  }
}

template <class T>
void stage_scaled(const Rows& rows, const RowOrder& order, std::int64_t first, std::int64_t panels,
                  const ScreenScaling& scaling, float* out, std::int64_t stride) {
  if constexpr (!std::is_same_v<T, double>) {
    if (rows.scales == nullptr && scaling.scale > 0x1p-100 && scaling.scale < 0x1p100) {
      const Scaled32 convert{scaling.origin32, static_cast<float>(scaling.scale)};
      return scale_panels<T>(rows, order, first, panels, out, stride, convert);
    }
  }
  scale_panels<T>(rows, order, first, panels, out, stride, Scaled{scaling.origin, scaling.scale});
}

/// For rows of at most `cols` contiguous values. With a constant width, a row is a few moves.
template <class T, int cols>
HWY_INLINE void stage_short(const Rows& rows, const std::int32_t* which, int count,
                            double* HWY_RESTRICT out, std::int64_t row_step) {
  if constexpr (cols > 1) {
    if (rows.cols < cols) return stage_short<T, cols - 1>(rows, which, count, out, row_step);
  }
  for (int i = 0; i < count; ++i, out += row_step) {
    const TypedRow<T> row = rows.typed<T>(which[i]);
    for (int col = 0; col < cols; ++col) out[col] = row.first[col] * row.scale;
  }
}

template <class T>
void stage(const Rows& rows, const std::int32_t* which, int count, double* out,
           std::int64_t row_step, std::int64_t col_step) {
  if constexpr (std::is_floating_point_v<T>) {
    if (rows.cols < 8 && rows.strides.col == 1 && col_step == 1) {
      return stage_short<T, 7>(rows, which, count, out, row_step);
    }
  }
  copy_rows<T>(rows, which, count, out, row_step, col_step, AsFloat64{});
}

Magnitudes survey_any(const Rows& rows, std::int64_t first, std::int64_t count) {
  return with_element_type(rows.type,
                           [&](auto tag) { return survey<decltype(tag)>(rows, first, count); });
}

void stage_any(const Rows& rows, const std::int32_t* which, int count, double* out,
               std::int64_t row_step, std::int64_t col_step) {
  with_element_type(rows.type, [&](auto tag) {
    stage<decltype(tag)>(rows, which, count, out, row_step, col_step);
  });
}

void stage_scaled_any(const Rows& rows, const RowOrder& order, std::int64_t first_panel,
                      std::int64_t panels, const ScreenScaling& scaling, float* out,
                      std::int64_t stride) {
  with_element_type(rows.type, [&](auto tag) {
    stage_scaled<decltype(tag)>(rows, order, first_panel, panels, scaling, out, stride);
  });
}

}  // namespace warpmeans::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmeans::cpu {

HWY_EXPORT(survey_any);
HWY_EXPORT(stage_any);
HWY_EXPORT(stage_scaled_any);

Magnitudes survey(const Rows& rows, std::int64_t first, std::int64_t count) {
  return HWY_DYNAMIC_DISPATCH(survey_any)(rows, first, count);
}

void stage_rows(const Rows& rows, const std::int32_t* which, int count, double* out) {
  HWY_DYNAMIC_DISPATCH(stage_any)(rows, which, count, out, padded(rows.cols), 1);
}

void stage_range(const Rows& rows, std::int64_t first, int count, double* out) {
  for (int done = 0; done < count; done += panel_rows) {
    std::int32_t which[panel_rows];
    const int size = std::min(panel_rows, count - done);
    std::iota(which, which + size, static_cast<std::int32_t>(first + done));
    stage_rows(rows, which, size, out + done * padded(rows.cols));
  }
}

void stage_columns(const Rows& rows, const Panel& panel, double* out) {
  HWY_DYNAMIC_DISPATCH(stage_any)(rows, panel.rows, panel_rows, out, 1, panel_rows);
}

void stage_scaled(const Rows& rows, const RowOrder& order, std::int64_t first_panel,
                  std::int64_t panels, const ScreenScaling& scaling, float* out,
                  std::int64_t stride) {
  HWY_DYNAMIC_DISPATCH(stage_scaled_any)(rows, order, first_panel, panels, scaling, out, stride);
}

}  // namespace warpmeans::cpu
#endif
