#include "backends/host/labels.hpp"

#include <algorithm>
#include <cstdlib>

#include "runtime/checks.hpp"

namespace warpmeans::core {
namespace {

constexpr std::int64_t rows_between_polls = 1 << 16;

/// Copies every element that the labels span from a card, and points the labeling at the copy.
void bring_to_host(Labeling& labeling, std::int64_t rows, std::vector<std::int32_t>& copy) {
  const std::int64_t reach = (rows - 1) * labeling.stride;
  const std::int64_t lowest = std::min<std::int64_t>(reach, 0);
  copy.resize(std::abs(reach) + 1);
  copy_from_device(copy.data(), labeling.labels + lowest, copy.size() * sizeof(std::int32_t));
  labeling.labels = copy.data() - lowest;
}

}  // namespace

std::int64_t& LabelTally::rows_of(std::int32_t label) {
  constexpr std::size_t small_labels = 4096;
  const auto index = static_cast<std::size_t>(label);
  if (index < small_.size()) return small_[index];
  if (index >= small_labels) return others_[label];
  small_.resize(index + 1);
  return small_[index];
}

void LabelTally::add(const Labeling& labeling, std::int64_t rows) {
  for (std::int64_t row = 0; row < rows; ++row) ++rows_of(labeling.labels[row * labeling.stride]);
}

void LabelTally::add(std::span<const LabelCount> counts) {
  for (const LabelCount& count : counts) rows_of(count.label) += count.rows;
}

std::vector<LabelCount> LabelTally::counts() const {
  std::vector<LabelCount> counts;
  for (std::int32_t label = 0; label < std::ssize(small_); ++label) {
    counts.push_back({label, small_[label]});
  }
  for (const auto& [label, rows] : others_) counts.push_back({label, rows});
  std::erase_if(counts, [](const LabelCount& count) { return count.rows == 0; });
  std::ranges::sort(counts, {}, &LabelCount::label);
  return counts;
}

std::vector<LabelCount> count_host_labels(const Labeling& labeling, std::int64_t rows,
                                          Monitor& monitor) {
  LabelTally tally;
  for (std::int64_t first = 0; first < rows; first += rows_between_polls) {
    monitor.poll();
    tally.add(labeling.from(first), std::min(rows_between_polls, rows - first));
  }
  return tally.counts();
}

std::vector<std::int32_t> read_host_labels(const Labeling& labeling,
                                           std::span<const std::int64_t> rows) {
  std::vector<std::int32_t> labels;
  labels.reserve(rows.size());
  for (const std::int64_t row : rows) labels.push_back(labeling.labels[row * labeling.stride]);
  return labels;
}

std::int32_t number_of(std::span<const LabelCount> counts, std::int32_t label) {
  // Most labelings have no gaps.
  const std::int64_t guess = std::int64_t{label} - counts.front().label;
  if (guess >= 0 && guess < std::ssize(counts) && counts[guess].label == label) {
    return static_cast<std::int32_t>(guess);
  }
  const auto found = std::ranges::lower_bound(counts, label, {}, &LabelCount::label);
  if (found == counts.end() || found->label != label) throw_changed_points();
  return static_cast<std::int32_t>(found - counts.begin());
}

Buffer<std::byte> renumber(Labeling& labeling, std::span<const LabelCount> counts,
                           std::int64_t rows, Memory& memory, Monitor& monitor) {
  Buffer<std::byte> buffer = memory.take_on_host(rows * sizeof(std::int32_t));
  auto* numbers = reinterpret_cast<std::int32_t*>(buffer.data());
  std::vector<std::int32_t> copy;
  for (std::int64_t first = 0; first < rows; first += rows_between_polls) {
    monitor.poll();
    const std::int64_t count = std::min(rows_between_polls, rows - first);
    Labeling some = labeling.from(first);
    if (some.space == MemorySpace::device) bring_to_host(some, count, copy);
    for (std::int64_t row = 0; row < count; ++row) {
      numbers[first + row] = number_of(counts, some.labels[row * some.stride]);
    }
  }
  labeling = {numbers, 1, MemorySpace::host};
  return buffer;
}

}  // namespace warpmeans::core
