#include "data/scattered_rows.hpp"

#include <algorithm>
#include <numeric>

#include "backends/feed.hpp"
#include "backends/host_backend.hpp"
#include "kernels/common/distance.hpp"
#include "kernels/common/rows.hpp"

namespace warpmeans::core {
namespace {

/// Calls use(i, some rows, the one of them at positions[i]) for each i, by ascending position.
template <class Use>
void visit_rows(const core::Task& task, std::span<const std::int64_t> positions, Use use) {
  const AnyMatrix& points = task.points;
  const std::int64_t row_bytes = points.cols * element_bytes(points.type);
  // A source may pay for each read, so rows within 256 KiB of the first of them share one.
  const std::int64_t reach = divide_up(1 << 18, row_bytes);
  std::vector<double> window;

  const std::vector<std::size_t> order = ascending_order(positions);
  for (auto next = order.begin(); next != order.end();) {
    task.monitor->poll();
    const std::int64_t first = positions[*next];
    const auto end = std::find_if(next, order.end(),
                                  [&](std::size_t i) { return positions[i] >= first + reach; });
    const Stretch stretch{first, positions[end[-1]] - first + 1};
    if (points.read) window.resize(divide_up(stretch.count * row_bytes, 8));
    const Rows rows = rows_of(points.read ? read_into(window.data(), points, stretch, *task.monitor)
                                          : rows_in(points, stretch));
    for (; next != end; ++next) use(*next, rows, positions[*next] - first);
  }
}

}  // namespace

std::vector<std::size_t> ascending_order(std::span<const std::int64_t> rows) {
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return rows[i]; });
  return order;
}

core::Centers read_scattered_rows(const core::Task& task, std::span<const std::int64_t> positions) {
  const auto cols = static_cast<int>(task.points.cols);
  core::Centers values(positions.size() * cols);
  visit_rows(task, positions, [&](std::size_t index, const Rows& rows, std::int64_t row) {
    const double scale = task.metric == Metric::cosine ? unit_scale(rows[row], cols) : 1.0;
    for (int col = 0; col < cols; ++col) values[index * cols + col] = rows[row][col] * scale;
  });
  return values;
}

void copy_scattered_rows(const core::Task& task, std::span<const std::int64_t> positions,
                         std::byte* target) {
  const std::size_t row_bytes = task.points.cols * element_bytes(task.points.type);
  visit_rows(task, positions, [&](std::size_t index, const Rows& rows, std::int64_t row) {
    core::copy_host_rows(rows, {&row, 1}, target + index * row_bytes);
  });
}

}  // namespace warpmeans::core
