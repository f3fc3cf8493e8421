// The parts of a backend that work on the host.
#include "backends/backend.hpp"

#include <algorithm>
#include <cstdlib>

namespace warpmeans::core {
namespace {

/// Leaves a matrix where it is, and reads a source into one buffer.
class PlainFeed final : public Feed {
 public:
  PlainFeed(Executor& executor, const AnyMatrix& points, std::int64_t block_rows)
      : points_(points), monitor_(executor.monitor()) {
    if (!points.read) return;
    buffer_ = executor.memory().take_on_host(block_rows * points.cols * element_bytes(points.type));
  }

  AnyMatrix load(RowRange range, RowRange /*next*/) override {
    return points_.read ? read_into(buffer_.data(), points_, range, monitor_)
                        : rows_in(points_, range);
  }

 private:
  AnyMatrix points_;
  Monitor& monitor_;
  Buffer<std::byte> buffer_;
};

}  // namespace

std::unique_ptr<Feed> Backend::open_feed(const AnyMatrix& points, std::int64_t block_rows) {
  return std::make_unique<PlainFeed>(*this, points, block_rows);
}

Centers Backend::means(const RowFormat& format, const std::int64_t* slabs, int k) {
  const SumTable table = format.table();
  const int cols = format.center.cols;
  Centers means(std::int64_t{k} * cols);
  for (std::int64_t cluster = 0; cluster < k; ++cluster) {
    const std::int64_t* slab = slabs + cluster * table.size;
    if (slab[SumTable::count_word] != 0) table.mean(slab, cols, &means[cluster * cols]);
  }
  return means;
}

Centers Backend::read_matrix(const AnyMatrix& matrix) {
  Rows rows = rows_of(matrix);
  std::vector<std::byte> copy;
  if (matrix.space == MemorySpace::device) {
    // Copy every byte that the strides span.
    const std::int64_t element = element_bytes(matrix.type);
    const std::int64_t down = (matrix.rows - 1) * matrix.strides.row * element;
    const std::int64_t across = (matrix.cols - 1) * matrix.strides.col * element;
    const std::int64_t lowest = std::min<std::int64_t>(down, 0) + std::min<std::int64_t>(across, 0);
    copy.resize(std::abs(down) + std::abs(across) + element);
    copy_from_device(copy.data(), static_cast<const std::byte*>(matrix.data) + lowest, copy.size());
    rows.data = copy.data() - lowest;
  }
  Centers values(matrix.rows * matrix.cols);
  for (std::int64_t row = 0; row < rows.count; ++row) rows.read(row, &values[row * rows.cols]);
  return values;
}

}  // namespace warpmeans::core
