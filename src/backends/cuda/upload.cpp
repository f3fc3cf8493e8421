#include "backends/cuda/upload.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "backends/cuda/platform/card.hpp"

namespace warpmeans::cuda {
namespace {

/// Between two chances to cancel.
constexpr std::size_t part_bytes = std::size_t{64} << 20;

bool is_dense(const AnyMatrix& matrix) {
  const auto steps = [&](std::int64_t row, std::int64_t col) {
    return (matrix.rows == 1 || matrix.strides.row == row) &&
           (matrix.cols == 1 || matrix.strides.col == col);
  };
  return steps(matrix.cols, 1) || steps(1, matrix.rows);
}

void upload_dense(const Context& context, const void* source, Buffer<std::byte>& copy) {
  for (std::size_t done = 0; done < copy.size(); done += part_bytes) {
    context.monitor.poll();
    context.send(copy.data() + done, static_cast<const std::byte*>(source) + done,
                 std::min(part_bytes, copy.size() - done));
  }
}

/// Packs the rows on the host, a part at a time, so that the gaps between values stay behind.
template <class T>
void upload_strided(const Context& context, const AnyMatrix& matrix, std::byte* target) {
  const std::int64_t part_rows = divide_up<std::int64_t>(part_bytes / 16 / sizeof(T), matrix.cols);
  std::vector<T> packed;
  for (std::int64_t first = 0; first < matrix.rows; first += part_rows) {
    context.monitor.poll();
    packed.clear();
    for (std::int64_t row = first; row < std::min(first + part_rows, matrix.rows); ++row) {
      const T* values = static_cast<const T*>(matrix.data) + row * matrix.strides.row;
      for (int col = 0; col < matrix.cols; ++col)
        packed.push_back(values[col * matrix.strides.col]);
    }
    context.send(target + first * matrix.cols * sizeof(T), packed.data(),
                 packed.size() * sizeof(T));
  }
}

}  // namespace

std::size_t matrix_bytes(const AnyMatrix& matrix) {
  return matrix.rows * matrix.cols * element_bytes(matrix.type);
}

CardMatrix bring_to_card(const Context& context, const char* name, const AnyMatrix& matrix) {
  CardMatrix result{rows_of(matrix), {}};
  if (matrix.space == MemorySpace::device) {
    check_on_card(name, matrix.data, context.card.ordinal);
    return result;
  }
  result.copy = context.memory.take<std::byte>(matrix_bytes(matrix));
  result.rows.data = result.copy.data();
  if (is_dense(matrix)) {
    upload_dense(context, matrix.data, result.copy);
  } else {
    result.rows.strides = {matrix.cols, 1};
    with_element_type(matrix.type, [&](auto tag) {
      upload_strided<decltype(tag)>(context, matrix, result.copy.data());
    });
  }
  return result;
}

}  // namespace warpmeans::cuda
