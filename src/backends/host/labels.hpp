// Counts, reads and renumbers labels on the host.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "backends/rows.hpp"
#include "runtime/memory.hpp"
#include "runtime/monitor.hpp"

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

std::vector<LabelCount> count_host_labels(const Labeling& labeling, std::int64_t rows,
                                          Monitor& monitor);

std::vector<std::int32_t> read_host_labels(const Labeling& labeling,
                                           std::span<const std::int64_t> rows);

/// The place of a label among `counts`.
std::int32_t number_of(std::span<const LabelCount> counts, std::int32_t label);

/// Points a labeling in either memory space at the places of its labels among `counts`, which are
/// contiguous and on the host, and returns their memory.
Buffer<std::byte> renumber(Labeling& labeling, std::span<const LabelCount> counts,
                           std::int64_t rows, Memory& memory, Monitor& monitor);

}  // namespace warpmeans::core
