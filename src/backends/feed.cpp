#include "backends/feed.hpp"

#include <algorithm>
#include <cstddef>

#include "kernels/common/rows.hpp"

namespace warpmeans::core {
namespace {

class HostFeed final : public Feed {
 public:
  HostFeed(const core::Task& task, std::int64_t chunk_rows, core::Memory& memory) : task_(task) {
    const AnyMatrix& points = task.points;
    if (!points.read) return;
    window_ = memory.take_on_host(chunk_rows * points.cols * element_bytes(points.type));
  }

  core::Task load(Stretch stretch, Stretch /*next*/) override {
    core::Task task = task_;
    task.points = task_.points.read
                      ? read_into(window_.data(), task_.points, stretch, *task_.monitor)
                      : rows_in(task_.points, stretch);
    return task;
  }

 private:
  core::Task task_;
  Buffer<std::byte> window_;
};

}  // namespace

AnyMatrix rows_in(const AnyMatrix& matrix, Stretch stretch) {
  AnyMatrix part = matrix;
  part.data = static_cast<const std::byte*>(matrix.data) +
              stretch.first * matrix.strides.row * element_bytes(matrix.type);
  part.rows = stretch.count;
  return part;
}

AnyMatrix read_into(void* target, const AnyMatrix& source, Stretch stretch,
                    core::Monitor& monitor) {
  const std::int64_t row_bytes = source.cols * element_bytes(source.type);
  const std::int64_t step = divide_up(std::int64_t{16} << 20, row_bytes);
  for (std::int64_t done = 0; done < stretch.count; done += step) {
    monitor.poll();
    source.read(stretch.first + done, std::min(step, stretch.count - done),
                static_cast<std::byte*>(target) + done * row_bytes);
  }
  AnyMatrix part;
  part.data = target;
  part.type = source.type;
  part.rows = stretch.count;
  part.cols = source.cols;
  part.strides = {source.cols, 1};
  return part;
}

std::unique_ptr<Feed> make_host_feed(const core::Task& task, std::int64_t chunk_rows,
                                     core::Memory& memory) {
  return std::make_unique<HostFeed>(task, chunk_rows, memory);
}

}  // namespace warpmeans::core
