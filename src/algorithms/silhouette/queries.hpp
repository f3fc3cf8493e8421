// Silhouettes that need no list of all rows: the scored rows go to the backend as queries, a block
// at a time, and their sums come back. Sums add up, so the rows may be in any number of parts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "backends/backend.hpp"
#include "backends/silhouette_plan.hpp"

namespace warpmeans::core {

/// Holds a block of queries.
class QueryStore {
 public:
  virtual ~QueryStore() = default;

  [[nodiscard]] virtual MemorySpace space() const = 0;

  /// Replaces the queries by some ascending rows. The result is as `DistanceJob::queries`.
  virtual Rows load(std::span<const std::int64_t> rows) = 0;

  /// `Scaling::reach` of each query.
  virtual std::vector<double> reaches(Scaling scaling) = 0;
};

struct QueryTask {
  std::int64_t rows;
  int cols;
  ElementType type;
  Metric metric;
  /// Bytes that the backend has free. It decides the blocks, so ranks must agree on it.
  std::size_t available;
  /// Only the scores of rows `first_kept` to `end_kept` - 1 are written.
  std::int64_t first_kept = 0;
  std::int64_t end_kept = std::numeric_limits<std::int64_t>::max();
  /// Keeps the queries on a card. Without it they are read to the host.
  QueryStore* store = nullptr;
};

/// `Backend::silhouette` in terms of `count_clusters`, `read_rows`, `label_queries` and
/// `sum_distances`.
std::vector<SilhouetteSums> score_queries(Backend& backend, const QueryTask& task,
                                          std::span<const Labeling> labelings,
                                          std::span<const std::int64_t> sample);

}  // namespace warpmeans::core
