#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backends/backend.hpp"
#include "kernels/common/rows.hpp"
#include "runtime/thread_pool.hpp"

namespace warpmeans::cpu {

/// `Backend::silhouette` for every row, with lists that cover all of them at once. Here and below
/// the labels are on the host.
std::vector<core::SilhouetteSums> silhouette(const Rows& rows, Metric metric,
                                             core::ThreadPool& threads, core::Memory& memory,
                                             std::span<const core::Labeling> labelings);

std::vector<core::LabelCount> count_labels(const core::Labeling& labeling, std::int64_t rows,
                                           core::ThreadPool& threads);

/// Takes the rows in ranges whose lists fit the memory.
void add_distances(const Rows& rows, Metric metric, core::ThreadPool& threads, core::Memory& memory,
                   const core::DistanceJob& job, std::span<double> sums);

}  // namespace warpmeans::cpu
