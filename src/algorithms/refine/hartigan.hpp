// Single-row moves (Hartigan's method) on a small table.
//
// Moving a row also moves both centers, so it can lower the inertia even when the row is nearest to
// its own. With few rows per cluster, that escapes most of the minima at which Lloyd stops. Moves
// are serial by nature, so they run on the host for every backend, in one fixed order.
#pragma once

#include <cstdint>
#include <vector>

#include "algorithms/lloyd/lloyd.hpp"

namespace warpmeans::core {

class SmallTable {
 public:
  /// Copies every row in use.
  explicit SmallTable(Dataset& data);

  /// Labels the rows by `start`, then moves rows until none gains or `passes` have been made.
  /// Centers and figures carry rounding errors, and for cosine the centers are plain means.
  [[nodiscard]] Solution descend(const Centers& start, int passes) const;

 private:
  class Partition;

  int cols_;
  HostKernels kernels_;
  std::vector<double> values_;
  std::vector<double> weights_;
  /// The values again, column by column for each block of rows.
  Buffer<double> blocks_;
};

}  // namespace warpmeans::core
