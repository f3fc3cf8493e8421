// Order statistics: a few columns at a time are copied out, and each is partly sorted.
#include "backends/cpu/columns/quantiles.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/common/columns/column_sums.hpp"
#include "kernels/common/random.hpp"
#include "kernels/cpu/panel.hpp"

namespace warpmeans::cpu {
namespace {

/// Moves the values below `pivot` to the front and returns their end. It does not branch on them,
/// which makes selection several times as fast as std::nth_element.
double* partition_below(double* first, double* end, double pivot) {
  double* split = first;
  for (; first != end; ++first) {
    const double value = *first;
    *first = *split;
    *split = value;
    split += value < pivot;
  }
  return split;
}

/// Gives each of the `wanted` places, which rise, the value that sorting would put there.
void settle(double* first, double* end, std::span<double* const> wanted, std::uint64_t key) {
  if (wanted.empty() || end - first < 2) return;
  // Random pivots make the expected time linear for any order of the rows.
  const auto draw = [&](int i) { return first[random_bits(key, i) % (end - first)]; };
  const double a = draw(0);
  const double b = draw(1);
  const double pivot = std::clamp(draw(2), std::min(a, b), std::max(a, b));
  double* const below = partition_below(first, end, pivot);
  double* above = below;
  if (below == first) {  // the pivot is the least value, so its copies are settled
    above = std::isinf(pivot) ? end : partition_below(first, end, std::nextafter(pivot, HUGE_VAL));
  }
  settle(first, below, {wanted.begin(), std::ranges::lower_bound(wanted, below)},
         random_bits(key, 3));
  settle(above, end, {std::ranges::lower_bound(wanted, above), wanted.end()}, random_bits(key, 4));
}

/// Copies `count` columns from `first` on, each `rows.count` long.
void copy_columns(const Rows& rows, core::ThreadPool& threads, int first, int count,
                  double* columns) {
  constexpr std::int64_t item_rows = 512;
  const int workers = threads.workers_for(static_cast<double>(rows.count) * count);
  threads.run(divide_up(rows.count, item_rows), workers, [&](std::int64_t item, int /*worker*/) {
    const std::int64_t end = std::min(rows.count, (item + 1) * item_rows);
    with_element_type(rows.type, [&](auto tag) {
      for (int col = 0; col < count; ++col) {
        for (std::int64_t row = item * item_rows; row < end; ++row) {
          columns[col * rows.count + row] = rank_value(rows.typed<decltype(tag)>(row)[first + col]);
        }
      }
    });
  });
}

}  // namespace

std::vector<double> order_statistics(const Rows& rows, core::ThreadPool& threads,
                                     core::Memory& memory, std::span<const std::int64_t> ranks) {
  const std::size_t per_column = ranks.size() / rows.cols;
  // The copies take at most 64 bytes a row and half of a float32 input.
  const std::size_t budget = memory.available() / (rows.count * sizeof(double));
  const int group =
      static_cast<int>(std::clamp<std::size_t>(budget, 1, std::min(rows.cols, 8 + rows.cols / 4)));
  Buffer<double> columns = memory.take<double>(group * rows.count);

  std::vector<double> selected(ranks.size());
  for (int first = 0; first < rows.cols; first += group) {
    const int count = std::min(group, rows.cols - first);
    copy_columns(rows, threads, first, count, columns.data());
    const int workers = threads.workers_for(10.0 * static_cast<double>(rows.count) * count);
    threads.run(count, workers, [&](std::int64_t col, int /*worker*/) {
      double* column = &columns[col * rows.count];
      const std::size_t offset = (first + col) * per_column;
      std::vector<double*> wanted;
      for (std::size_t i = 0; i < per_column; ++i) wanted.push_back(column + ranks[offset + i]);
      std::ranges::sort(wanted);
      settle(column, column + rows.count, wanted, 0);
      for (std::size_t i = offset; i < offset + per_column; ++i) selected[i] = column[ranks[i]];
    });
  }
  return selected;
}

}  // namespace warpmeans::cpu
