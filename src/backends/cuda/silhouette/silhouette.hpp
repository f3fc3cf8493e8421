#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backends/backend.hpp"
#include "backends/cuda/platform/context.hpp"

namespace warpmeans::cuda {

// The backend's calls of these names, on a card. Labels are in either memory space. Each blocks.

/// Keeps lists that cover all rows at once.
std::vector<core::SilhouetteSums> silhouette(const Context& context,
                                             std::span<const core::Labeling> labelings,
                                             std::span<const std::int64_t> sample);

/// Whether `silhouette` has the memory for that.
bool silhouette_fits(const Context& context, std::span<const core::Labeling> labelings);

std::vector<core::LabelCount> count_labels(const Context& context, const core::Labeling& labeling);

std::vector<std::int32_t> read_labels(const Context& context, const core::Labeling& labeling,
                                      std::span<const std::int64_t> rows);

/// Takes the rows in ranges whose lists fit the memory.
void add_distances(const Context& context, const core::DistanceJob& job, std::span<double> sums);

}  // namespace warpmeans::cuda
