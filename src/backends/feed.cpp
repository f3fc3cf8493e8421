#include "backends/feed.hpp"

#include <algorithm>
#include <cstddef>

namespace warpmeans::core {

AnyMatrix rows_in(const AnyMatrix& matrix, RowRange range) {
  AnyMatrix some = matrix;
  some.data = static_cast<const std::byte*>(matrix.data) +
              range.begin * matrix.strides.row * element_bytes(matrix.type);
  some.rows = range.size();
  return some;
}

AnyMatrix read_into(void* target, const AnyMatrix& source, RowRange range, Monitor& monitor) {
  const std::int64_t row_bytes = source.cols * element_bytes(source.type);
  const std::int64_t step = divide_up(std::int64_t{16} << 20, row_bytes);
  for (std::int64_t done = 0; done < range.size(); done += step) {
    monitor.poll();
    source.read(range.begin + done, std::min(step, range.size() - done),
                static_cast<std::byte*>(target) + done * row_bytes);
  }
  return dense_rows(target, range.size(), source, MemorySpace::host);
}

AnyMatrix dense_rows(const void* data, std::int64_t rows, const AnyMatrix& like,
                     MemorySpace space) {
  AnyMatrix dense;
  dense.data = data;
  dense.type = like.type;
  dense.rows = rows;
  dense.cols = like.cols;
  dense.strides = {like.cols, 1};
  dense.space = space;
  return dense;
}

}  // namespace warpmeans::core
