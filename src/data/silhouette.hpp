// The Backend calls of these names, for split rows. All ranks make each together, and get the same
// bits.
#pragma once

#include "algorithms/silhouette/queries.hpp"
#include "data/parts.hpp"

namespace warpmeans::core {

std::vector<std::vector<core::LabelCount>> count_clusters(
    Parts& parts, std::span<const core::Labeling> labelings);

std::vector<std::int32_t> label_queries(Parts& parts, const core::Labeling& labeling,
                                        std::span<const std::int64_t> rows, const double* values);

void sum_distances(Parts& parts, const core::DistanceJob& job, std::span<double> sums);

/// `whole` is the backend over `parts`, and `store` is as in `QueryTask`.
std::vector<core::SilhouetteSums> silhouette(core::Backend& whole, Parts& parts,
                                             std::span<const core::Labeling> labelings,
                                             std::span<const std::int64_t> sample,
                                             core::QueryStore* store);

}  // namespace warpmeans::core
