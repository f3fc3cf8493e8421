#include <algorithm>
#include <bit>
#include <utility>

#include "backends/cuda/platform/launch.cuh"
#include "backends/cuda/platform/primitives.hpp"
#include "backends/cuda/silhouette/labels.hpp"
#include "backends/host/labels.hpp"
#include "backends/scorer.hpp"
#include "kernels/cuda/silhouette/order.cuh"

namespace warpmeans::cuda::scoring {
namespace {

constexpr int threads = 256;

template <class... Params, class... Args>
void launch_over(const Context& context, std::int64_t items, void (*kernel)(Params...),
                 Args... args) {
  launch(context, kernel, grid_for(context, items, 4 * threads), threads, 0, args...);
}

int bits_for(std::uint64_t values) { return static_cast<int>(std::bit_width(values - 1)); }

Buffer<std::int32_t> rows_in_turn(const Context& context) {
  auto order = context.memory.take<std::int32_t>(context.rows.count);
  launch_over(context, context.rows.count, number_rows, order.data(), context.rows.count);
  return order;
}

/// A radix sort whose digits are as many labelings as fit a key, the last labelings first.
void sort_by_tuple(const Context& context, const PassLabels& pass, std::int32_t* order,
                   std::int64_t count) {
  auto keys = context.memory.take<std::uint64_t>(count);
  for (int end = static_cast<int>(pass.labelings.size()), first = end; end > 0; end = first) {
    std::uint64_t values = 1;
    while (first > 0 && values <= UINT64_MAX / pass.labelings[first - 1].count)
      values *= pass.labelings[--first].count;
    launch_over(context, count, make_tuple_keys, pass.labelings_on_card.data() + first, end - first,
                order, count, keys.data());
    sort_pairs(context, keys.data(), order, count, bits_for(values));
    context.checkpoint();
  }
}

/// Gives the labelings their sizes.
void count_slots(const Context& context, PassLabels& pass) {
  const std::int64_t rows = context.rows.count;
  pass.slots = pass.labelings.back().first_slot + pass.labelings.back().count;
  pass.sizes = context.zeros<std::int32_t>(pass.slots);
  for (NumberedClusters& clusters : pass.labelings)
    clusters.sizes = pass.sizes.data() + clusters.first_slot;
  pass.labelings_on_card = context.upload(pass.labelings);
  const dim3 grid(grid_for(context, rows, 16 * threads), pass.labelings.size());
  launch(context, count_sizes, grid, threads, 0, pass.labelings_on_card.data(), rows);
}

/// The labels of `count` rows: those listed on the card, or else the first ones.
std::vector<std::int32_t> download_labels(const Context& context, const core::Labeling& labeling,
                                          const std::int64_t* rows, std::int64_t count) {
  auto labels = context.memory.take<std::int32_t>(count);
  launch_over(context, count, gather_labels, labeling.labels, labeling.stride, rows, count,
              labels.data());
  return context.download(labels.data(), count);
}

LabelRange label_range(const Context& context, const core::Labeling& labeling) {
  auto range = context.upload(std::vector<LabelRange>(1));
  launch_over(context, context.rows.count, find_range, labeling.labels, labeling.stride,
              context.rows.count, range.data());
  return context.download(range.data(), 1).front();
}

/// Each row's place among the `chosen` labels, or their number if it has another.
Buffer<std::int32_t> renumber(const Context& context, const core::Labeling& labeling,
                              std::span<const std::int32_t> chosen) {
  const std::int64_t rows = context.rows.count;
  auto numbers = context.memory.take<std::int32_t>(rows);
  launch_over(context, rows, number_chosen, labeling.labels, labeling.stride, rows,
              context.upload(chosen).data(), static_cast<std::int32_t>(chosen.size()),
              numbers.data());
  return numbers;
}

}  // namespace

PassLabels order_by_cluster(const Context& context, const core::Labeling& labeling,
                            std::span<const core::LabelCount> counts, int max_slots) {
  PassLabels pass;
  pass.places = context.rows.count;
  pass.starts = {0};
  std::vector<std::int32_t> labels;
  std::vector<std::int32_t> sizes;
  for (const auto [label, rows] : counts) {
    labels.push_back(label);
    sizes.push_back(static_cast<std::int32_t>(rows));
    pass.starts.push_back(pass.starts.back() + sizes.back());
  }
  const auto count = static_cast<std::int32_t>(counts.size());
  pass.renumbered = renumber(context, labeling, labels);
  pass.sizes = context.upload(sizes);
  pass.labelings = {{pass.renumbered.data(), 1, 0, count, pass.sizes.data()}};
  pass.labelings_on_card = context.upload(pass.labelings);
  pass.slots = std::min({count, max_slots, 512});
  pass.order = rows_in_turn(context);
  sort_by_tuple(context, pass, pass.order.data(), pass.places);
  return pass;
}

PassLabels order_by_tuple(const Context& context, std::vector<NumberedClusters> labelings) {
  const std::int64_t rows = context.rows.count;
  PassLabels pass;
  pass.labelings = std::move(labelings);
  pass.places = rows;
  count_slots(context, pass);

  // The order only lengthens runs, so sorting it in segments is enough. That bounds the sort's
  // memory, about 20 bytes a row, and the time until the caller can cancel.
  pass.order = rows_in_turn(context);
  const auto segment = static_cast<std::int64_t>(
      std::clamp<std::size_t>(context.memory.available() / 32, 1024, max_sorted_rows));
  for (std::int64_t first = 0; first < rows; first += segment) {
    sort_by_tuple(context, pass, pass.order.data() + first, std::min(segment, rows - first));
  }
  return pass;
}

PassLabels order_chosen(const Context& context, const core::Labeling& labeling,
                        std::span<const std::int32_t> chosen) {
  // The rows left out are sorted as one more cluster, which comes last.
  const std::int64_t rows = context.rows.count;
  const auto others = static_cast<std::int32_t>(chosen.size());
  PassLabels pass;
  pass.renumbered = renumber(context, labeling, chosen);
  pass.labelings = {{pass.renumbered.data(), 1, 0, others + 1}};
  count_slots(context, pass);
  pass.places = rows - context.download(pass.sizes.data() + pass.slots - 1, 1).front();
  pass.slots = others;
  pass.order = rows_in_turn(context);
  sort_by_tuple(context, pass, pass.order.data(), rows);
  return pass;
}

std::vector<core::LabelCount> count_labels(const Context& context, const core::Labeling& labeling) {
  const std::int64_t rows = context.rows.count;
  if (labeling.space == MemorySpace::host) {
    return core::count_host_labels(labeling, rows, context.monitor);
  }
  core::LabelTally tally;
  const LabelRange range = label_range(context, labeling);
  if (range.width() <= max_pass_slots) {
    PassLabels pass;
    pass.labelings = core::assign_slots({&labeling, 1}, {&range, 1});
    count_slots(context, pass);
    const auto sizes = context.download(pass.sizes.data(), pass.slots);
    for (std::int32_t slot = 0; slot < pass.slots; ++slot) {
      tally.add({{{range.lowest + slot, sizes[slot]}}});
    }
    return tally.counts();
  }
  const auto piece = static_cast<std::int64_t>(
      std::clamp<std::size_t>(context.memory.available() / sizeof(std::int32_t), 1, 1 << 20));
  context.for_each_row_range(piece, [&](RowRange part) {
    const auto labels = download_labels(context, labeling.from(part.begin), nullptr, part.size());
    tally.add({labels.data(), 1, MemorySpace::host}, part.size());
  });
  return tally.counts();
}

std::vector<std::int32_t> read_labels(const Context& context, const core::Labeling& labeling,
                                      std::span<const std::int64_t> rows) {
  if (labeling.space == MemorySpace::host) return core::read_host_labels(labeling, rows);
  return download_labels(context, labeling, context.upload(rows).data(), std::ssize(rows));
}

}  // namespace warpmeans::cuda::scoring
