#include "backends/cpu/update/clusters.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include "backends/cpu/model_set.hpp"
#include "backends/cpu/scratch.hpp"
#include "backends/cpu/update/cluster_sums.hpp"
#include "kernels/cpu/canonical.hpp"
#include "kernels/cpu/stage.hpp"

namespace warpmeans::cpu {
namespace {

int workers_for_pass(const Context& context) {
  const Rows& rows = context.rows;
  const int useful =
      context.threads.workers_for(static_cast<double>(rows.count) * (rows.cols + 24));
  return Scratch::affordable(useful, context.memory.available(), rows.cols, 0);
}

/// Calls use(first row, count, worker) for runs of rows that fit `Workspace::staged`.
template <class Use>
void for_each_staging(const Context& context, int workers, Use use) {
  const std::int64_t rows = context.rows.count;
  const std::int64_t block = Scratch::staged_rows(context.rows.cols);
  const std::int64_t span = 16 * block;
  context.threads.run(divide_up(rows, span), workers, [&](std::int64_t item, int worker) {
    const std::int64_t end = std::min(rows, (item + 1) * span);
    for (std::int64_t first = item * span; first < end; first += block) {
      use(first, static_cast<int>(std::min(block, end - first)), worker);
    }
  });
}

}  // namespace

void add_sums(const Context& context, const SumTable& table, const std::int32_t* labels, int k,
              std::int64_t* slabs) {
  const int cols = context.rows.cols;
  const int workers = workers_for_pass(context);
  const Scratch scratch(context.memory, workers, cols, 0);
  const ClusterSums sums(context.threads, context.memory, table,
                         {k, context.rows.count * cols, workers});
  for_each_staging(context, workers, [&](std::int64_t first, int count, int worker) {
    std::array<Move, Scratch::most_staged_rows> moves;
    for (int i = 0; i < count; ++i) {
      moves[i] = {static_cast<std::int32_t>(first + i), -1, labels[first + i]};
    }
    sums.apply(context.rows, std::span(moves.data(), count), worker, scratch[worker].staged);
  });
  sums.add_to(slabs);
}

void add_scatter(const Context& context, const std::int32_t* labels, const core::Centers& centers,
                 ScatterSums* totals) {
  const Rows& rows = context.rows;
  const std::int64_t k = std::ssize(centers) / rows.cols;
  // The first worker adds to the totals. The others' own sums take at most 4 bytes a row.
  const auto budget = static_cast<std::int64_t>(
      std::min<std::size_t>(4 * rows.count, context.memory.available() / 2));
  const auto workers = static_cast<int>(std::min<std::int64_t>(
      workers_for_pass(context), 1 + budget / (k * std::int64_t{sizeof(ScatterSums)})));
  const Buffer<double> padded_centers = pad_centers(context.memory, centers, rows.cols);
  const Scratch scratch(context.memory, workers, rows.cols, 0);
  Buffer<ScatterSums> sums = context.memory.take<ScatterSums>((workers - 1) * k);
  std::uninitialized_value_construct(sums.begin(), sums.end());

  for_each_staging(context, workers, [&](std::int64_t first, int count, int worker) {
    std::array<double, Scratch::most_staged_rows> squares;
    stage_range(rows, first, count, scratch[worker].staged);
    own_distances(scratch[worker].staged, labels + first, count, padded_centers.data(),
                  padded(rows.cols), squares.data());
    ScatterSums* own = worker == 0 ? totals : &sums[(worker - 1) * k];
    for (int i = 0; i < count; ++i) {
      own[labels[first + i]].add_row(
          rows.weights != nullptr ? rows.weights + first + i : nullptr, squares[i],
          [](std::int64_t& word, std::int64_t amount) { word += amount; });
    }
  });
  for (std::int64_t slot = 0; slot < std::ssize(sums); ++slot) totals[slot % k].add(sums[slot]);
}

}  // namespace warpmeans::cpu
