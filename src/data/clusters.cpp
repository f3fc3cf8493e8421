#include "data/clusters.hpp"

#include <algorithm>

#include "backends/host/labels.hpp"
#include "backends/scorer.hpp"

namespace warpmeans::core {
namespace {

/// Has each block write `bytes` for every row of its input to its share of `target`.
void fill(Dataset& data, void* target, std::size_t bytes,
          const std::function<void(Block&, void* share)>& write) {
  data.blocks().for_each_input([&](const Extent& extent, Block& block, MemorySpace space) {
    std::byte* share = static_cast<std::byte*>(target) + extent.input.begin * bytes;
    if (space == data.points().space) return write(block, share);
    auto staged = data.backend().memory().take<std::byte>(extent.input.size() * bytes);
    write(block, staged.data());
    data.backend().copy(share, staged.data(), staged.size());
  });
}

}  // namespace

Buffer<std::byte> renumber(Dataset& data, Clustering& labels, std::span<const LabelCount> counts) {
  if (!data.plan().streams()) {
    return renumber(labels.given, counts, data.points().rows, data.backend().memory(),
                    data.monitor());
  }
  labels.numbering = counts;
  return {};
}

void for_each_block(
    Dataset& data, std::span<const Clustering> clusterings,
    const std::function<void(const Extent&, Block&, std::span<const Labeling>)>& use) {
  Batch* batch = nullptr;
  std::vector<int> models;
  for (const Clustering& clustering : clusterings) {
    if (clustering.batch == nullptr) continue;
    batch = clustering.batch;
    models.push_back(clustering.model);
  }
  const auto serve = [&](const Extent& extent, Block& block, Assigner* assigner) {
    std::vector<Labeling> shares;
    std::vector<Buffer<std::byte>> renumbered;
    for (const Clustering& clustering : clusterings) {
      shares.push_back(
          assigner != nullptr && clustering.batch != nullptr
              ? assigner->labeling(clustering.model)
              : clustering.given.from(extent.rows.begin - data.blocks().own_rows().begin));
      if (clustering.numbering.empty()) continue;
      renumbered.push_back(renumber(shares.back(), clustering.numbering, extent.rows.size(),
                                    data.backend().memory(), data.monitor()));
    }
    use(extent, block, shares);
  };
  if (batch == nullptr) {
    return data.for_each_block(
        [&](const Extent& extent, Block& block) { serve(extent, block, nullptr); });
  }
  batch->for_each_labeled(models, [&](const Extent& extent, Block& block, Assigner& assigner) {
    serve(extent, block, &assigner);
  });
}

std::vector<std::vector<LabelCount>> count_clusters(Dataset& data,
                                                    std::span<const Clustering> clusterings) {
  std::vector<LabelTally> own(clusterings.size());
  if (data.blocks().streamed_from_host() && std::ranges::none_of(clusterings, &Clustering::batch)) {
    // The caller's labels of these rows are on the host too, and take no pass.
    for (std::size_t i = 0; i < own.size(); ++i) {
      own[i].add(count_host_labels(clusterings[i].given, data.points().rows, data.monitor()));
    }
  } else {
    for_each_block(data, clusterings, [&](const Extent& /*extent*/, Block& block, auto shares) {
      const auto scorer = block.scorer();
      for (std::size_t i = 0; i < own.size(); ++i) own[i].add(scorer->count_labels(shares[i]));
    });
  }
  std::vector<std::vector<LabelCount>> counts;
  for (const LabelTally& tally : own) {
    LabelTally all;
    all.add(data.ranks().gather(tally.counts()));
    counts.push_back(all.counts());
  }
  return counts;
}

std::vector<Centers> cluster_means(Dataset& data, std::span<const Clustering> clusterings,
                                   std::span<const std::int32_t> ks) {
  const SumTable table = data.format().table();
  std::vector<std::vector<std::int64_t>> slabs;
  for (const std::int32_t k : ks) slabs.emplace_back(k * table.size);
  for_each_block(data, clusterings, [&](const Extent& /*extent*/, Block& block, auto shares) {
    for (std::size_t i = 0; i < ks.size(); ++i) {
      block.add_sums(data.format(), shares[i], ks[i], slabs[i].data());
      if (data.blocks().needs_carries()) table.carry(slabs[i]);
    }
  });
  std::vector<Centers> means;
  for (std::size_t i = 0; i < ks.size(); ++i) {
    data.ranks().sum(slabs[i]);
    means.push_back(data.backend().means(data.format(), slabs[i].data(), ks[i]));
  }
  return means;
}

std::vector<std::vector<Scatter>> scatter(Dataset& data, std::span<const Clustering> clusterings,
                                          std::span<const Centers> centers) {
  // The sums take 1.6 kB a cluster. So clusterings share a pass only where a pass is dear.
  const std::size_t together = data.ranks().all(!data.plan().streams()) ? 1 : clusterings.size();
  std::vector<std::vector<Scatter>> result;
  for (std::size_t first = 0; first < clusterings.size(); first += together) {
    std::vector<std::vector<ScatterSums>> sums;
    for (const Centers& model : centers.subspan(first, together)) {
      sums.emplace_back(data.format().clusters_of(model));
    }
    const auto add = [&](const Extent& /*extent*/, Block& block, std::span<const Labeling> shares) {
      for (std::size_t i = 0; i < together; ++i) {
        block.add_scatter(shares[i], centers[first + i], sums[i].data());
        if (data.blocks().needs_carries()) std::ranges::for_each(sums[i], &ScatterSums::carry);
      }
    };
    for_each_block(data, clusterings.subspan(first, together), add);
    for (std::vector<ScatterSums>& clusters : sums) {
      data.ranks().sum(clusters);
      std::ranges::transform(
          clusters, result.emplace_back(clusters.size()).begin(),
          [&](const ScatterSums& cluster) { return cluster.value(!data.has_equal_weights()); });
    }
  }
  return result;
}

void label_rows(Dataset& data, const Centers& centers, std::int32_t* labels) {
  // The copies that a fit has made of the rows in use cannot serve this pass.
  if (Block* block = data.blocks().resident()) block->make_way(SIZE_MAX);
  const auto model = data.backend().place_models(data.format(), {&centers, 1});
  fill(data, labels, sizeof *labels, [&](Block& block, void* share) {
    block.predict(*model, static_cast<std::int32_t*>(share));
  });
}

void write_distances(Dataset& data, const Centers& centers, void* distances) {
  const bool wide = data.points().type == ElementType::float64;
  fill(data, distances, centers.size() / data.cols() * (wide ? sizeof(double) : sizeof(float)),
       [&](Block& block, void* share) { block.transform(centers, share); });
}

}  // namespace warpmeans::core
