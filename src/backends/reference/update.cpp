#include <cmath>

#include "backends/reference/reference.hpp"
#include "kernels/common/distance.hpp"

namespace warpmeans::reference {

void add_sums(const Context& context, const std::int32_t* labels, std::int64_t* slabs) {
  const Rows& rows = context.rows;
  const SumTable& table = context.table;
  for (std::int64_t row = 0; row < rows.count; ++row) {
    context.monitor.poll();
    std::int64_t* slab = slabs + labels[row] * table.size;
    ++slab[SumTable::count_word];
    for (int col = table.weighted ? -1 : 0; col < rows.cols; ++col) {
      for_each_product_digit(rows.weight(row), col < 0 ? 1.0 : rows[row][col], full_layout(),
                             [&](int limb, std::int64_t digit) {
                               slab[table.word(full_layout(), limb, col)] += digit;
                             });
    }
  }
}

void add_scatter(const Context& context, const std::int32_t* labels, const core::Centers& centers,
                 ScatterSums* sums) {
  const Rows& rows = context.rows;
  for (std::int64_t row = 0; row < rows.count; ++row) {
    context.monitor.poll();
    const std::int64_t cluster = labels[row];
    const double square = squared_distance(rows[row], &centers[cluster * rows.cols], rows.cols);
    ++sums[cluster].rows;
    sums[cluster].weight.add(rows.weight(row));
    sums[cluster].squares.add(rows.weight(row) * square);
    sums[cluster].distances.add(rows.weight(row) * std::sqrt(square));
  }
}

}  // namespace warpmeans::reference
