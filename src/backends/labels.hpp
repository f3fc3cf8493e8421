// Counts, reads and renumbers labels on the host.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "backends/backend.hpp"

namespace warpmeans::core {

/// Counts rows by label. Labels are any integers; small ones are the fastest.
class LabelTally {
 public:
  void add(const Labeling& labeling, std::int64_t rows);
  void add(std::span<const LabelCount> counts);

  /// Ascending by label.
  [[nodiscard]] std::vector<LabelCount> counts() const;

 private:
  std::int64_t& rows_of(std::int32_t label);

  std::vector<std::int64_t> small_;
  std::unordered_map<std::int32_t, std::int64_t> others_;
};

/// The labels from row `first` on, in either memory space.
inline Labeling labels_from(const Labeling& labeling, std::int64_t first) {
  return {labeling.labels + first * labeling.stride, labeling.stride, labeling.space};
}

std::vector<LabelCount> count_host_labels(const Labeling& labeling, std::int64_t rows,
                                          Monitor& monitor);

std::vector<std::int32_t> read_host_labels(const Labeling& labeling,
                                           std::span<const std::int64_t> rows);

/// The place of a label among `counts`.
std::int32_t number_of(std::span<const LabelCount> counts, std::int32_t label);

/// Applies the `numbering` of a labeling in either memory space: points it at contiguous numbers on
/// the host, and returns their memory.
Buffer<std::byte> renumber(Labeling& labeling, std::int64_t rows, Memory& memory, Monitor& monitor);

}  // namespace warpmeans::core
