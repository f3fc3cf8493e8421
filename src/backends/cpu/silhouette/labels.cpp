#include "backends/cpu/silhouette/labels.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

namespace warpmeans::cpu::scoring {
namespace {

constexpr int max_radix = max_pass_slots;

std::int64_t segments_of(std::int64_t rows) { return divide_up(rows, segment_rows); }

/// A serial loop that can be canceled.
template <class Body>
void for_each_index(std::int64_t count, core::ThreadPool& threads, const Body& body) {
  threads.run(segments_of(count), 1, [&](std::int64_t segment, int /*worker*/) {
    const std::int64_t end = std::min(count, (segment + 1) * segment_rows);
    for (std::int64_t index = segment * segment_rows; index < end; ++index) body(index);
  });
}

/// One stable step of a radix sort.
template <class Digit>
void sort_by_digit(const std::int32_t* from, std::int32_t* to, std::int64_t count, int radix,
                   core::ThreadPool& threads, const Digit& digit) {
  std::int32_t next[max_radix];
  std::fill_n(next, radix, 0);
  for_each_index(count, threads, [&](std::int64_t i) { ++next[digit(from[i])]; });
  std::exclusive_scan(next, next + radix, next, 0);
  for_each_index(count, threads, [&](std::int64_t i) { to[next[digit(from[i])]++] = from[i]; });
}

/// Sorts the rows from `first` on into `order`. `scratch` has room for two numbers a row.
void sort_segment(std::span<const NumberedClusters> labelings, std::int32_t first,
                  std::span<std::int32_t> order, std::int32_t* scratch, core::ThreadPool& threads) {
  const auto count = std::ssize(order);
  std::int32_t* from = order.data();
  std::int32_t* to = scratch;
  std::int32_t* digits = scratch + count;
  std::iota(order.begin(), order.end(), first);
  while (!labelings.empty()) {
    // As many labelings as fit make up one digit.
    int radix = 1;
    std::fill_n(digits, count, 0);
    while (!labelings.empty() && radix * labelings.back().count <= max_radix) {
      const NumberedClusters clusters = labelings.back();
      for (std::int64_t i = 0; i < count; ++i) digits[i] += radix * clusters.of(first + i);
      radix *= clusters.count;
      labelings = labelings.first(labelings.size() - 1);
    }
    sort_by_digit(from, to, count, radix, threads,
                  [=](std::int32_t row) { return digits[row - first]; });
    std::swap(from, to);
  }
  if (from != order.data()) std::copy_n(from, count, order.data());
}

void count_segment(const NumberedClusters& clusters, std::int64_t first, std::int64_t end) {
  std::int32_t sizes[max_pass_slots];
  std::fill_n(sizes, clusters.count, 0);
  for (std::int64_t row = first; row < end; ++row) ++sizes[clusters.of(row)];
  for (int cluster = 0; cluster < clusters.count; ++cluster) {
    std::atomic_ref(clusters.sizes[cluster]).fetch_add(sizes[cluster], std::memory_order_relaxed);
  }
}

}  // namespace

PassLabels order_by_cluster(const core::Labeling& labeling,
                            std::span<const core::LabelCount> counts, std::int64_t rows,
                            core::ThreadPool& threads, core::Memory& memory) {
  PassLabels pass;
  pass.by_cluster = true;
  pass.places = rows;
  pass.order = memory.take<std::int32_t>(rows);
  pass.renumbered = memory.take<std::int32_t>(rows);
  pass.sizes = memory.take<std::int32_t>(counts.size());

  // A counting sort, whose counts are known.
  const auto count = static_cast<std::int32_t>(counts.size());
  std::ranges::transform(counts, pass.sizes.begin(), &core::LabelCount::rows);
  std::vector<std::int32_t> next(count);
  std::exclusive_scan(pass.sizes.begin(), pass.sizes.end(), next.begin(), 0);
  for_each_index(rows, threads, [&](std::int64_t row) {
    pass.renumbered[row] = core::number_of(counts, labeling.labels[row * labeling.stride]);
    pass.order[next[pass.renumbered[row]]++] = static_cast<std::int32_t>(row);
  });
  pass.labelings = {{pass.renumbered.data(), 1, 0, count, pass.sizes.data()}};
  pass.slots = std::min(count, tile_rows);
  return pass;
}

PassLabels order_by_tuple(std::vector<NumberedClusters> labelings, std::int64_t rows,
                          core::ThreadPool& threads, core::Memory& memory) {
  PassLabels pass;
  pass.labelings = std::move(labelings);
  pass.places = rows;
  pass.slots = pass.labelings.back().first_slot + pass.labelings.back().count;
  pass.sizes = memory.take<std::int32_t>(pass.slots);
  std::fill_n(pass.sizes.data(), pass.slots, 0);
  for (NumberedClusters& clusters : pass.labelings)
    clusters.sizes = pass.sizes.data() + clusters.first_slot;

  pass.order = memory.take<std::int32_t>(rows);
  const std::int64_t per_worker = 2 * std::min(rows, segment_rows);
  const auto affordable = static_cast<std::int64_t>(memory.available() / sizeof(std::int32_t));
  const auto workers = static_cast<int>(std::clamp<std::int64_t>(
      std::min(segments_of(rows), affordable / per_worker), 1, threads.size()));
  auto scratch = memory.take<std::int32_t>(workers * per_worker);
  threads.run(segments_of(rows), workers, [&](std::int64_t segment, int worker) {
    const std::int64_t first = segment * segment_rows;
    const std::int64_t end = std::min(rows, first + segment_rows);
    for (const NumberedClusters& clusters : pass.labelings) count_segment(clusters, first, end);
    sort_segment(pass.labelings, static_cast<std::int32_t>(first),
                 {pass.order.data() + first, pass.order.data() + end},
                 scratch.data() + worker * per_worker, threads);
  });
  return pass;
}

PassLabels order_chosen(const core::Labeling& labeling, std::span<const std::int32_t> chosen,
                        std::int64_t rows, core::ThreadPool& threads, core::Memory& memory) {
  // The rows left out are sorted as one more cluster, and then dropped.
  const auto others = static_cast<std::int32_t>(chosen.size());
  auto numbers = memory.take<std::int32_t>(rows);
  threads.run(segments_of(rows), threads.size(), [&](std::int64_t segment, int /*worker*/) {
    const std::int64_t end = std::min(rows, (segment + 1) * segment_rows);
    for (std::int64_t row = segment * segment_rows; row < end; ++row) {
      numbers[row] = place_among(chosen.data(), others, labeling.labels[row * labeling.stride]);
    }
  });
  PassLabels pass = order_by_tuple({{numbers.data(), 1, 0, others + 1}}, rows, threads, memory);
  std::int32_t* order = pass.order.data();
  pass.places = 0;
  for_each_index(rows, threads, [&](std::int64_t place) {
    if (numbers[order[place]] != others) order[pass.places++] = order[place];
  });
  pass.slots = pass.labelings[0].count = others;
  pass.renumbered = std::move(numbers);
  return pass;
}

TileCounts PassLabels::plan_tile(std::span<const std::int32_t> rows, TileRun* runs,
                                 TileTerm* terms) const {
  const auto size = static_cast<int>(rows.size());
  std::int32_t differs[tile_rows] = {};
  for (const NumberedClusters& clusters : labelings) {
    std::int32_t previous = clusters.of(rows[0]);
    for (int i = 1; i < size; ++i) {
      const std::int32_t cluster = clusters.of(rows[i]);
      differs[i] |= cluster ^ std::exchange(previous, cluster);
    }
  }

  TileCounts counts;
  std::uint8_t heads[tile_rows];
  int head_count = 0;
  for (int first = 0, end = 0; first < size; first = end) {
    ++end;
    while (end < size && end - first < TileRun::capacity && differs[end] == 0) ++end;
    heads[head_count++] = static_cast<std::uint8_t>(first);
    if (end - first > 1) {
      runs[counts.runs++] = {static_cast<std::uint8_t>(first),
                             static_cast<std::uint8_t>(end - first)};
    }
  }

  TileTerm* open[max_pass_slots];
  std::fill_n(open, slots, nullptr);
  for (const NumberedClusters& clusters : labelings) {
    for (const std::uint8_t head : std::span(heads, head_count)) {
      const int target = slot(clusters, clusters.of(rows[head]));
      TileTerm*& term = open[target];
      if (term == nullptr || term->size == TileTerm::capacity) {
        term = &(terms[counts.terms++] = {static_cast<std::uint16_t>(target), 0, {}});
      }
      term->runs[term->size++] = head;
    }
  }
  return counts;
}

}  // namespace warpmeans::cpu::scoring
