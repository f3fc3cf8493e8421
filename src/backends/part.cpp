#include "backends/part.hpp"

#include <algorithm>
#include <utility>

#include "algorithms/silhouette/queries.hpp"
#include "backends/feed.hpp"

namespace warpmeans::core {

std::vector<double> PartBatch::finish(Next next) { return read_inertias(finish_exactly(next)); }

std::unique_ptr<core::Feed> PartBackend::feed(const Task& task, std::int64_t chunk_rows) {
  return core::make_host_feed(task, chunk_rows, memory());
}

std::unique_ptr<Batch> PartBackend::start(std::vector<Centers> models) {
  return start_part(std::move(models));
}

Centers PartBackend::means_from(const std::int64_t* slabs, int k) {
  return read_means(table(), slabs, k, cols_);
}

std::vector<Centers> PartBackend::means(std::span<const Labeling> labelings,
                                        std::span<const std::int32_t> ks) {
  const SumTable shape = table();
  std::vector<Centers> result;
  for (std::size_t i = 0; i < labelings.size(); ++i) {
    std::vector<std::int64_t> slabs(ks[i] * shape.size);
    add_sums(labelings[i], ks[i], slabs.data());
    result.push_back(means_from(slabs.data(), ks[i]));
  }
  return result;
}

std::vector<std::vector<Scatter>> PartBackend::scatter(std::span<const Labeling> labelings,
                                                       std::span<const Centers> centers) {
  std::vector<std::vector<Scatter>> result;
  for (std::size_t i = 0; i < labelings.size(); ++i) {
    std::vector<ScatterSums> sums(centers[i].size() / cols_);
    add_scatter(labelings[i], centers[i], sums.data());
    result.push_back(read_scatter(sums, table().weighted));
  }
  return result;
}

std::vector<std::vector<LabelCount>> PartBackend::count_clusters(
    std::span<const Labeling> labelings) {
  std::vector<std::vector<LabelCount>> counts;
  for (const Labeling& labeling : labelings) counts.push_back(count_labels(labeling));
  return counts;
}

std::vector<std::int32_t> PartBackend::label_queries(const Labeling& labeling,
                                                     std::span<const std::int64_t> rows,
                                                     const double* /*values*/) {
  return read_labels(labeling, rows);
}

std::unique_ptr<QueryStore> PartBackend::linked_queries(const core::Ranks& /*ranks*/,
                                                        std::int64_t /*first_row*/) {
  return nullptr;
}

void PartBackend::sum_distances(const DistanceJob& job, std::span<double> sums) {
  std::ranges::fill(sums, 0.0);
  add_distances(job, sums);
}

Centers read_means(const SumTable& table, const std::int64_t* slabs, int k, int cols) {
  Centers means(std::int64_t{k} * cols);
  for (std::int64_t cluster = 0; cluster < k; ++cluster) {
    const std::int64_t* slab = slabs + cluster * table.size;
    if (slab[SumTable::count_word] == 0) continue;
    const WideReal weight = table.weight(slab);
    for (int col = 0; col < cols; ++col) {
      means[cluster * cols + col] = mean_of(table.sum(slab, col), weight);
    }
  }
  return means;
}

std::vector<Scatter> read_scatter(std::span<const ScatterSums> sums, bool weighted) {
  std::vector<Scatter> clusters(sums.size());
  std::ranges::transform(sums, clusters.begin(),
                         [&](const ScatterSums& cluster) { return cluster.value(weighted); });
  return clusters;
}

std::vector<double> read_inertias(std::span<const ExactSum> sums) {
  std::vector<double> inertias(sums.size());
  std::ranges::transform(sums, inertias.begin(), [](const ExactSum& sum) { return sum.value(); });
  return inertias;
}

}  // namespace warpmeans::core
