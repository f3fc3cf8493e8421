// The rows that the algorithm sees: the caller's values read in place as float64, scaled to unit
// length for cosine, with rows of weight 0 left out.
#pragma once

#include <cstdint>

#include "kernels/common/portable.hpp"
#include "warpmeans/view.hpp"

namespace warpmeans {

/// Larger values are refused: 2^20 of their squared differences still sum to a finite float64.
inline constexpr double max_magnitude = 1e150;

/// False for NaN too.
WM_SHARED bool usable(double value) { return value >= -max_magnitude && value <= max_magnitude; }

WM_SHARED int element_bytes(ElementType type) {
  switch (type) {
    case ElementType::float64: return 8;
    case ElementType::float32: return 4;
    case ElementType::uint8: return 1;
    default: return 2;
  }
}

/// Significant bits.
WM_SHARED int precision_of(ElementType type) {
  switch (type) {
    case ElementType::float64: return 53;
    case ElementType::float32: return 24;
    case ElementType::float16: return 11;
    default: return 8;
  }
}

WM_SHARED float widen(float value) { return value; }
WM_SHARED double widen(double value) { return value; }
WM_SHARED float widen(std::uint8_t value) { return value; }
WM_SHARED float widen(BFloat16 value) { return cast_bits<float>(std::uint32_t{value.bits} << 16); }

WM_SHARED float widen(Float16 value) {
  const std::uint32_t magnitude = value.bits & 0x7fffU;
  const std::uint32_t rebias = magnitude >= 0x7c00U ? 224U : 112U;  // infinity stays infinity
  const float subnormal = static_cast<float>(static_cast<std::int32_t>(magnitude)) * 0x1p-24F;
  const std::uint32_t bits =
      magnitude < 0x400U ? cast_bits<std::uint32_t>(subnormal) : (magnitude << 13) + (rebias << 23);
  return cast_bits<float>(bits | (value.bits & 0x8000U) << 16);
}

/// Calls `use` with a value of the C++ type that `type` names.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class Use>
WM_SHARED decltype(auto) with_element_type(ElementType type, Use&& use) {
  switch (type) {
    case ElementType::float64: return use(double{});
    case ElementType::float16: return use(Float16{});
    case ElementType::bfloat16: return use(BFloat16{});
    case ElementType::uint8: return use(std::uint8_t{});
    default: return use(float{});
  }
}

template <class T>
struct TypedRow {
  const T* first;
  std::int64_t stride;
  double scale;

  WM_SHARED double operator[](int col) const {
    return static_cast<double>(widen(first[col * stride])) * scale;
  }
};

/// The rows from `begin` to `end` - 1.
struct RowRange {
  std::int64_t begin;
  std::int64_t end;

  [[nodiscard]] WM_SHARED std::int64_t size() const { return end - begin; }
  [[nodiscard]] WM_SHARED bool holds(std::int64_t row) const { return row >= begin && row < end; }
  bool operator==(const RowRange&) const = default;
};

/// All pointers are in the backend's memory space.
struct Rows {
  const void* data = nullptr;
  ElementType type = ElementType::float32;
  std::int64_t count = 0;
  int cols = 0;
  Strides strides{};
  /// Each row's position in the input, or null if no row is left out.
  const std::int32_t* positions = nullptr;
  /// By position: 1 / length for cosine. Otherwise null.
  const double* scales = nullptr;
  /// By row: positive and below 2. Null if all are equal.
  const double* weights = nullptr;

  [[nodiscard]] WM_SHARED std::int64_t position(std::int64_t row) const {
    return positions != nullptr ? positions[row] : row;
  }

  [[nodiscard]] WM_SHARED double weight(std::int64_t row) const {
    return weights != nullptr ? weights[row] : 1.0;
  }

  /// T is the C++ type of `type`.
  template <class T>
  [[nodiscard]] WM_SHARED TypedRow<T> typed(std::int64_t row) const {
    const std::int64_t at = position(row);
    return {static_cast<const T*>(data) + at * strides.row, strides.col,
            scales != nullptr ? scales[at] : 1.0};
  }

  [[nodiscard]] WM_SHARED double value(std::int64_t row, int col) const {
    return with_element_type(type, [&](auto tag) { return typed<decltype(tag)>(row)[col]; });
  }

  void read(std::int64_t row, double* values) const {
    with_element_type(type, [&](auto tag) {
      const auto source = typed<decltype(tag)>(row);
      for (int col = 0; col < cols; ++col) values[col] = source[col];
    });
  }

  /// A row whose type is looked up at each access. Hot loops use `typed`.
  struct Row {
    const Rows* rows;
    std::int64_t index;
    WM_SHARED double operator[](int col) const { return rows->value(index, col); }
  };

  WM_SHARED Row operator[](std::int64_t row) const { return {this, row}; }
};

inline Rows rows_of(const AnyMatrix& matrix) {
  return {matrix.data, matrix.type, matrix.rows, static_cast<int>(matrix.cols), matrix.strides};
}

/// Centers are held as float64 everywhere, with values that the output type can represent.
WM_SHARED double round_to_output(double value, ElementType input) {
  return input == ElementType::float64 ? value : static_cast<double>(static_cast<float>(value));
}

}  // namespace warpmeans
