// What the silhouette driver, in src/algorithms/silhouette, asks of a block. Weights play no part,
// and backends agree within the bounds of kernels/common/silhouette/scaling.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "backends/host/labels.hpp"
#include "kernels/common/rows.hpp"
#include "kernels/common/silhouette/labels.hpp"
#include "kernels/common/silhouette/scaling.hpp"
#include "runtime/memory.hpp"
#include "runtime/ranks.hpp"

namespace warpmeans::core {

/// Distances from some queries to a backend's rows, to be summed by cluster into slots. They are
/// measured in `scaling`, and cosine distances are not halved.
struct DistanceJob {
  /// Row-major float64, as from `read_rows`. They need not be among the backend's rows.
  Rows queries;
  /// The host, unless they come from the block's own `card_queries`.
  MemorySpace query_space;
  Scaling scaling;
  bool in_float64;
  std::span<const Labeling> labelings;
  /// By labeling, and wide enough for its labels. Each value of each range has a slot, in turn.
  std::span<const LabelRange> ranges;
  /// In place of `ranges`, for one labeling: ascending labels, each with a slot. Rows with other
  /// labels are left out.
  std::span<const std::int32_t> chosen;

  /// At most `max_pass_slots`, and fewer if they are chosen.
  [[nodiscard]] std::int64_t slots() const {
    std::int64_t count = std::ssize(chosen);
    for (const LabelRange range : ranges) count += range.width();
    return count;
  }
};

struct SilhouetteSums {
  double sum = 0;
  double sum_of_squares = 0;
};

/// Some labelings of a block that holds all rows, to be scored from one set of distances.
struct ScoreJob {
  /// The rows to score, ascending. Every row if empty.
  std::span<const std::int64_t> sample;
  Scaling scaling;
  std::span<const Labeling> labelings;
  std::span<const LabelRange> ranges;
  std::span<const std::vector<LabelCount>> counts;
  /// By labeling: null, or one place for each scored row, in the memory space of the block's
  /// values.
  std::span<double* const> scores;
  /// If true, there is one labeling, whose clusters take their turns in at most `max_slots` slots.
  /// Otherwise each value in each labeling's range has a slot of its own.
  bool by_cluster;
  int max_slots;
  std::size_t scratch_bytes;
};

/// Holds a chunk of queries.
class QueryStore {
 public:
  virtual ~QueryStore() = default;

  /// Replaces the queries by some ascending rows. The result is as `DistanceJob::queries`.
  virtual Rows load(std::span<const std::int64_t> rows) = 0;

  /// `Scaling::norm` of each query.
  virtual std::vector<double> norms(Scaling scaling) = 0;
};

class Scorer {
 public:
  virtual ~Scorer() = default;

  /// The labels that occur, ascending, with the sizes of their clusters.
  virtual std::vector<LabelCount> count_labels(const Labeling& labeling) = 0;

  virtual std::vector<std::int32_t> read_labels(const Labeling& labeling,
                                                std::span<const std::int64_t> rows) {
    return read_host_labels(labeling, rows);
  }

  /// Adds to `sums`, slots x queries, each query's distances to the rows of each slot.
  virtual void add_distances(const DistanceJob& job, std::span<double> sums) = 0;

  /// Whether `score` has the memory to order all rows at once, and is the quicker way.
  virtual bool can_score(std::span<const Labeling> labelings, bool every_row) = 0;

  /// Measures, sums and scores in one go, so that a distance can serve both of its rows.
  virtual std::vector<SilhouetteSums> score(const ScoreJob& job) = 0;

  /// Null, or a store that keeps the queries on the card. With `ranks`, their cards are linked,
  /// each has one block, and this one's rows start at `first_row`.
  virtual std::unique_ptr<QueryStore> card_queries(const Ranks* /*ranks*/,
                                                   std::int64_t /*first_row*/) {
    return nullptr;
  }
};

/// The most that a pass's lists take for each row that they cover.
inline constexpr std::size_t list_bytes = 32;

/// The `count` rows from `first` on. They have no weights, which silhouettes ignore.
inline Rows rows_from(Rows rows, std::int64_t first, std::int64_t count) {
  rows.count = count;
  rows.weights = nullptr;
  if (rows.positions != nullptr) {
    rows.positions += first;
    return rows;
  }
  rows.data = static_cast<const std::byte*>(rows.data) +
              first * rows.strides.row * element_bytes(rows.type);
  if (rows.scales != nullptr) rows.scales += first;
  return rows;
}

/// What a pass may take for tiles and sums, besides its lists.
inline std::size_t silhouette_scratch_bytes(std::int64_t rows, int cols, std::size_t labelings) {
  const std::size_t share = rows * (30 + 8 * labelings + 2 * static_cast<std::size_t>(cols));
  return std::clamp<std::size_t>(share, 256 << 10, 256 << 20);
}

/// Gives each value in each labeling's range a slot. The sizes are left to be counted.
inline std::vector<NumberedClusters> assign_slots(std::span<const Labeling> labelings,
                                                  std::span<const LabelRange> ranges) {
  std::vector<NumberedClusters> numbered;
  int slots = 0;
  for (std::size_t index = 0; index < labelings.size(); ++index) {
    const auto count = static_cast<std::int32_t>(ranges[index].width());
    numbered.push_back({labelings[index].labels, labelings[index].stride, ranges[index].lowest,
                        count, nullptr, slots});
    slots += count;
  }
  return numbered;
}

/// Whether a pass by cluster that scores every row should use each distance twice. That pads each
/// cluster to whole groups of scored rows, and keeps `InheritedSums` for every row.
inline bool mirroring_pays(std::int64_t rows, std::int64_t clusters, int group_rows,
                           const Memory& memory) {
  return rows / clusters >= group_rows && memory.available() >= 2 * rows * sizeof(InheritedSums);
}

/// The most terms, of `capacity` runs each, that a tile can have.
inline int max_tile_terms(std::span<const NumberedClusters> labelings, int tile_rows,
                          int capacity) {
  int terms = 0;
  for (const NumberedClusters& clusters : labelings) {
    terms += std::min(clusters.count, tile_rows - tile_rows / capacity) + tile_rows / capacity;
  }
  return terms;
}

}  // namespace warpmeans::core
