// Scores a pass without an order of all rows: the scored rows go to each block as queries, a chunk
// at a time, and their summed distances add up over blocks and ranks. Queries stay on a card that
// holds its rows, and pass between such cards directly if NCCL links them.
#pragma once

#include <span>
#include <vector>

#include "backends/scorer.hpp"
#include "data/clusters.hpp"

namespace warpmeans::core {

/// `Scorer::score` for any dataset, with `clusterings` in place of the job's
/// labelings. The queries and their sums take about `job.scratch_bytes`.
std::vector<SilhouetteSums> score_as_queries(Dataset& data, const ScoreJob& job,
                                             std::span<const Clustering> clusterings);

}  // namespace warpmeans::core
