// The one path of every silhouette. It counts the clusters, picks a scaling and groups the
// labelings into passes that share their distances. A block that holds all rows may then score a
// pass whole; otherwise the scored rows go to every block as queries.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backends/scorer.hpp"
#include "data/clusters.hpp"

namespace warpmeans::core {

struct SilhouetteTotals : SilhouetteSums {
  /// Distinct labels. With fewer than 2, the sums and scores are unspecified.
  std::int64_t clusters = 0;
};

/// Scores the `sample` (ascending; every row if empty) against all rows, ignoring weights. `scores`
/// is empty, or has for each clustering one place for each of this rank's scored rows, where the
/// input lives. The cosine distance is half the squared distance of the unit rows.
std::vector<SilhouetteTotals> score_rows(Dataset& data, std::span<const Clustering> clusterings,
                                         std::span<const std::int64_t> sample,
                                         std::span<double* const> scores = {});

}  // namespace warpmeans::core
