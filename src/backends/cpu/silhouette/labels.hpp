// The labelings of one silhouette pass: their clusters, the order in which the pass meets the
// rows, and the slots that their sums go to.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backends/backend.hpp"
#include "backends/scorer.hpp"
#include "kernels/cpu/silhouette/tile.hpp"
#include "runtime/thread_pool.hpp"

namespace warpmeans::cpu::scoring {

/// Tuples are sorted within segments only, so that a tile's rows and labels come from the cache.
inline constexpr std::int64_t segment_rows = 1 << 16;

struct TileCounts {
  int runs = 0;
  int terms = 0;
};

struct PassLabels {
  std::vector<NumberedClusters> labelings;
  /// The rows that the pass meets, each once, in its first `places` places.
  Buffer<std::int32_t> order;
  std::int64_t places = 0;
  int slots = 0;
  /// As in `core::ScoreJob`.
  bool by_cluster = false;
  Buffer<std::int32_t> sizes;
  Buffer<std::int32_t> renumbered;

  [[nodiscard]] int slot(const NumberedClusters& clusters, std::int32_t cluster) const {
    return by_cluster ? cluster % tile_rows : clusters.first_slot + cluster;
  }

  /// Writes the runs (at most tile_rows / 2) and terms of a tile.
  TileCounts plan_tile(std::span<const std::int32_t> rows, TileRun* runs, TileTerm* terms) const;
};

/// For one labeling of any range.
PassLabels order_by_cluster(const core::Labeling& labeling,
                            std::span<const core::LabelCount> counts, std::int64_t rows,
                            core::ThreadPool& threads, core::Memory& memory);

/// For labelings with at most `max_pass_slots` clusters in all. Brings rows together that agree
/// in every labeling.
PassLabels order_by_tuple(std::vector<NumberedClusters> labelings, std::int64_t rows,
                          core::ThreadPool& threads, core::Memory& memory);

/// For the rows that have one of the `chosen` labels, as in `core::DistanceJob`.
PassLabels order_chosen(const core::Labeling& labeling, std::span<const std::int32_t> chosen,
                        std::int64_t rows, core::ThreadPool& threads, core::Memory& memory);

}  // namespace warpmeans::cpu::scoring
