#include "data/rows.hpp"

#include <algorithm>
#include <numeric>

#include "backends/host/block.hpp"
#include "kernels/common/distance.hpp"
#include "kernels/common/random.hpp"

namespace warpmeans::core {
namespace {

using RowSpan = std::span<const std::int64_t>;

std::vector<std::size_t> ascending_order(RowSpan rows) {
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return rows[i]; });
  return order;
}

/// `width` values for each row, from read(the rows that this rank holds).
template <class Read>
auto from_ranks(Dataset& data, RowSpan rows, std::int64_t width, Read read) {
  if (data.ranks().communicator() == nullptr) return read(rows);
  const RowList& starts = data.blocks().rank_starts();
  const auto rank_of = [&](std::int64_t row) {
    return std::ranges::upper_bound(starts, row) - starts.begin() - 1;
  };
  RowList own;
  RowList next(starts.size());
  for (const std::int64_t row : rows) {
    if (rank_of(row) == data.ranks().rank()) own.push_back(row);
    next[rank_of(row)] += width;
  }
  const auto by_rank = data.ranks().gather(read(own));
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::int64_t{0});
  decltype(read(own)) values;
  values.reserve(by_rank.size());
  for (const std::int64_t row : rows) {
    const auto first = by_rank.begin() + (next[rank_of(row)] += width) - width;
    values.insert(values.end(), first, first + width);
  }
  return values;
}

/// Calls use(extent, block, its rows, index of the first) for each run of `rows` within one block.
template <class Use>
void for_each_run(Blocks& blocks, RowSpan rows, Use use) {
  const auto holds_some = [&](const Extent& extent) {
    return std::ranges::any_of(rows, [&](std::int64_t row) { return extent.rows.holds(row); });
  };
  const auto serve = [&](const Extent& extent, Block& block) {
    for (std::size_t end = 0; end < rows.size(); ++end) {
      const std::size_t first = end;
      RowList run;
      for (; end < rows.size() && extent.rows.holds(rows[end]); ++end) {
        run.push_back(rows[end] - extent.rows.begin);
      }
      if (!run.empty()) use(extent, block, run, first);
    }
  };
  blocks.for_each(serve, holds_some);
}

/// `width` values for each row, from read(extent, block, rows of the block).
template <class T, class Read>
std::vector<T> from_blocks(Blocks& blocks, RowSpan rows, std::size_t width, Read read) {
  std::vector<T> values;
  for_each_run(blocks, rows, [&](const Extent& extent, Block& block, RowSpan run, std::size_t at) {
    std::vector<T> some = read(extent, block, run);
    values.resize(run.size() < rows.size() ? rows.size() * width : 0);
    values.empty() ? values.swap(some) : void(std::ranges::copy(some, &values[at * width]));
  });
  return values;
}

// Rows that are streamed from the host are read where they are, without their blocks.

/// Positions in this rank's input.
RowList host_positions(const Blocks& blocks, RowSpan rows) {
  RowList positions(rows.begin(), rows.end());
  if (blocks.own_rows().size() == blocks.points().rows) {
    for (std::int64_t& position : positions) position -= blocks.own_rows().begin;
    return positions;
  }
  const Rows weights = rows_of(blocks.weights());
  auto extent = blocks.extents().begin();
  // The rows in use before `position` are those below `found`.
  std::int64_t found = blocks.own_rows().begin;
  std::int64_t position = 0;
  for (const std::size_t i : ascending_order(rows)) {
    while (!extent->rows.holds(rows[i])) {
      ++extent;
      found = extent->rows.begin;
      position = extent->input.begin;
    }
    while (found <= rows[i]) found += weights.value(position++, 0) > 0 ? 1 : 0;
    positions[i] = position - 1;
  }
  return positions;
}

/// Calls use(i, some input rows, the one of them that is rows[i]) for each i, by position.
template <class Use>
void visit_host_rows(Dataset& data, RowSpan rows, Use use) {
  const AnyMatrix& points = data.blocks().points();
  const RowList positions = host_positions(data.blocks(), rows);
  const std::int64_t row_bytes = points.cols * element_bytes(points.type);
  // A source may pay for each read, so rows within 256 KiB of the first of them share one.
  const std::int64_t reach = divide_up(1 << 18, row_bytes);
  std::vector<double> buffer;

  const std::vector<std::size_t> order = ascending_order(positions);
  for (auto next = order.begin(); next != order.end();) {
    data.monitor().poll();
    const std::int64_t first = positions[*next];
    const auto end = std::find_if(next, order.end(),
                                  [&](std::size_t i) { return positions[i] >= first + reach; });
    const RowRange range{first, positions[end[-1]] + 1};
    if (points.read) buffer.resize(divide_up(range.size() * row_bytes, 8));
    const Rows some = rows_of(points.read ? read_into(buffer.data(), points, range, data.monitor())
                                          : rows_in(points, range));
    for (; next != end; ++next) use(*next, some, positions[*next] - first);
  }
}

}  // namespace

Centers read_rows(Dataset& data, RowSpan rows) {
  const int cols = data.cols();
  return from_ranks(data, rows, cols, [&](RowSpan own) {
    if (!data.blocks().streamed_from_host()) {
      return from_blocks<double>(
          data.blocks(), own, cols,
          [](const Extent& /*extent*/, Block& block, RowSpan run) { return block.read_rows(run); });
    }
    Centers values(own.size() * cols);
    visit_host_rows(data, own, [&](std::size_t i, const Rows& some, std::int64_t row) {
      double* target = &values[i * cols];
      some.read(row, target);
      const double scale = data.metric() == Metric::cosine ? unit_scale(target, cols) : 1.0;
      for (int col = 0; col < cols; ++col) target[col] *= scale;
    });
    return values;
  });
}

std::vector<double> read_weights(Dataset& data, RowSpan rows) {
  if (data.has_equal_weights() || rows.empty()) return std::vector(rows.size(), 1.0);
  Blocks& blocks = data.blocks();
  return from_ranks(data, rows, 1, [&](RowSpan own) {
    if (!blocks.streamed_from_host()) {
      return from_blocks<double>(blocks, own, 1,
                                 [](const Extent& /*extent*/, Block& block, RowSpan run) {
                                   return block.read_weights(run);
                                 });
    }
    std::vector<double> weights;
    for (const std::int64_t position : host_positions(blocks, own)) {
      weights.push_back(blocks.weight_plan().scaled(rows_of(blocks.weights()).value(position, 0)));
    }
    return weights;
  });
}

RowList locate(Dataset& data, RowSpan rows) {
  Blocks& blocks = data.blocks();
  const auto in_input = [](const Extent& extent, Block& block, RowSpan run) {
    RowList positions = block.positions(run);
    for (std::int64_t& position : positions) position += extent.input.begin;
    return positions;
  };
  return from_ranks(data, rows, 1, [&](RowSpan own) {
    RowList positions = blocks.streamed_from_host()
                            ? host_positions(blocks, own)
                            : from_blocks<std::int64_t>(blocks, own, 1, in_input);
    for (std::int64_t& position : positions) position += blocks.first_position();
    return positions;
  });
}

RowList draw_rows(Dataset& data, std::uint64_t key, std::int64_t count) {
  if (Block* block = data.sole_block()) return block->draw_rows(key, count);
  TopRows top(count);
  data.for_each_block([&](const Extent& extent, Block& block) {
    const std::uint64_t own_key = skip_ahead(key, extent.rows.begin);
    const RowList rows = block.draw_rows(own_key, std::min(count, extent.rows.size()));
    const std::vector<double> weights = block.read_weights(rows);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      top.offer(extent.rows.begin + rows[i], draw_priority(own_key, rows[i], weights[i]));
    }
  });
  return top_of_ranks(data.ranks(), top);
}

Buffer<std::byte> copy_rows(Dataset& data, RowSpan rows) {
  const std::size_t row_bytes = data.points().cols * element_bytes(data.points().type);
  Memory& memory = data.backend().memory();
  if (data.blocks().streamed_from_host()) {
    Buffer<std::byte> copy = memory.take_on_host(rows.size() * row_bytes);
    visit_host_rows(data, rows, [&](std::size_t i, const Rows& some, std::int64_t row) {
      copy_host_rows(some, {&row, 1}, &copy[i * row_bytes]);
    });
    return copy;
  }
  Buffer<std::byte> copy = memory.take<std::byte>(rows.size() * row_bytes);
  for_each_run(data.blocks(), rows,
               [&](const Extent& /*extent*/, Block& block, RowSpan run, std::size_t at) {
                 block.copy_rows(run, copy.data() + at * row_bytes);
               });
  return copy;
}

RowList top_of_ranks(const Ranks& ranks, const TopRows& own) {
  TopRows all(own.count());
  for (const auto& [value, row] : ranks.gather(own.entries())) all.offer(row, value);
  return all.rows();
}

}  // namespace warpmeans::core
