#include "backends/cpu/assign/transform.hpp"

#include <algorithm>

#include "backends/cpu/model_set.hpp"
#include "backends/cpu/scratch.hpp"
#include "kernels/cpu/assign/block_distances.hpp"
#include "kernels/cpu/canonical.hpp"
#include "kernels/cpu/stage.hpp"

namespace warpmeans::cpu {
namespace {

/// Narrower rows would leave too many of a vector's lanes empty, so they go in panels.
constexpr int least_block_cols = 24;

int useful_workers(const Context& context, std::int64_t k) {
  const Rows& rows = context.rows;
  return context.threads.workers_for(static_cast<double>(rows.count * k) * (rows.cols + 8) / 2);
}

template <class Real>
void fill_by_panels(const Context& context, const core::Centers& centers, Real* distances) {
  constexpr int group = 16;
  const Rows& rows = context.rows;
  const Buffer<double> values = pad_centers(context.memory, centers, context.rows.cols);
  const std::int64_t k = std::ssize(centers) / rows.cols;
  const int workers =
      Scratch::affordable(useful_workers(context, k), context.memory.available(), rows.cols, 0);
  const Scratch scratch(context.memory, workers, rows.cols, 0);
  const RowOrder order{rows.count};
  const auto fill_panel = [&](const Panel& panel, double* columns) {
    stage_columns(rows, panel, columns);
    for (std::int64_t first = 0; first < k; first += group) {
      const auto count = static_cast<int>(std::min<std::int64_t>(group, k - first));
      double block[group * panel_rows];
      panel_distances(columns, rows.cols, &values[first * padded(rows.cols)], count, block);
      take_roots(block, count * panel_rows);
      for (int lane = 0; lane < panel.count; ++lane) {
        Real* out = distances + panel.rows[lane] * k + first;
        for (int i = 0; i < count; ++i) out[i] = static_cast<Real>(block[i * panel_rows + lane]);
      }
    }
  };
  const std::int64_t span = divide_up(std::int64_t{1024}, k);
  context.threads.run(divide_up(order.panels(), span), workers, [&](std::int64_t item, int worker) {
    const std::int64_t end = std::min(order.panels(), (item + 1) * span);
    for (std::int64_t index = item * span; index < end; ++index) {
      fill_panel(Panel(order, index), scratch[worker].columns);
    }
  });
}

Buffer<double> group_centers(const Context& context, const core::Centers& centers) {
  const int cols = context.rows.cols;
  const std::int64_t k = std::ssize(centers) / cols;
  Buffer<double> groups = context.memory.take<double>(round_up(k, distance_group) * padded(cols));
  std::ranges::fill(groups, 0.0);
  for (std::int64_t center = 0; center < k; ++center) {
    for (int col = 0; col < cols; ++col) {
      groups[grouped_index(center, col, padded(cols))] = centers[center * cols + col];
    }
  }
  return groups;
}

template <class Real>
void fill_by_blocks(const Context& context, const core::Centers& centers, Real* distances) {
  const Rows& rows = context.rows;
  const std::int64_t k = std::ssize(centers) / rows.cols;
  const std::int64_t stride = padded(rows.cols);
  const Buffer<double> groups = group_centers(context, centers);
  PlainScratch scratch(context.memory, useful_workers(context, k),
                       DistanceBlock::sums_size + distance_rows * stride);

  // An item takes a block of rows to as many centers as keep it short.
  const std::int64_t span = round_up(divide_up(std::int64_t{1} << 21, stride), distance_group);
  const std::int64_t spans = divide_up(k, span);
  const std::int64_t items = divide_up(rows.count, distance_rows) * spans;
  context.threads.run(items, scratch.workers(), [&](std::int64_t item, int worker) {
    const std::int64_t row = item / spans * distance_rows;
    const std::int64_t center = item % spans * span;
    double* sums = scratch[worker];
    double* staged = sums + DistanceBlock::sums_size;
    const auto count = static_cast<int>(std::min<std::int64_t>(distance_rows, rows.count - row));
    stage_range(rows, row, count, staged);
    const DistanceBlock block{.staged = staged,
                              .rows = count,
                              .stride = stride,
                              .groups = &groups[center * stride],
                              .centers = static_cast<int>(std::min(span, k - center)),
                              .sums = sums};
    block_distances(block, distances + row * k + center, k);
  });
}

template <class Real>
void fill(const Context& context, const core::Centers& centers, Real* distances) {
  if (context.rows.cols < least_block_cols) return fill_by_panels(context, centers, distances);
  fill_by_blocks(context, centers, distances);
}

}  // namespace

void transform(const Context& context, const core::Centers& centers, void* distances) {
  if (context.rows.type == ElementType::float64) {
    fill(context, centers, static_cast<double*>(distances));
  } else {
    fill(context, centers, static_cast<float*>(distances));
  }
}

}  // namespace warpmeans::cpu
