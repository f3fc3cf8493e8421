// Passes that label the rows by given centers, or sum up the clusters that given labels make.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "data/batch.hpp"

namespace warpmeans::core {

/// A label for each of this rank's rows in use: the caller's, or those of a finished batch's model.
struct Clustering {
  Clustering(const Labeling& labels) : given(labels) {}
  Clustering(Batch& finished, int index) : batch(&finished), model(index) {}

  Labeling given{};
  Batch* batch = nullptr;
  int model = 0;
  /// If not empty, blocks see the places of their labels in this list.
  std::span<const LabelCount> numbering;
};

/// Has blocks see the places of the caller's labels among `counts`. For resident rows that is done
/// once, into the memory returned; otherwise in each pass.
Buffer<std::byte> renumber(Dataset& data, Clustering& labels, std::span<const LabelCount> counts);

/// Calls `use` for each block, with its share of each clustering. These name at most one batch.
void for_each_block(
    Dataset& data, std::span<const Clustering> clusterings,
    const std::function<void(const Extent&, Block&, std::span<const Labeling>)>& use);

/// For each clustering, the labels that occur, ascending, with the sizes of their clusters.
std::vector<std::vector<LabelCount>> count_clusters(Dataset& data,
                                                    std::span<const Clustering> clusterings);

/// For each clustering, the weighted means of its k clusters, neither rescaled nor rounded; zeros
/// for an empty one. Here and in `scatter`, labels are contiguous and run from 0 to k - 1.
std::vector<Centers> cluster_means(Dataset& data, std::span<const Clustering> clusterings,
                                   std::span<const std::int32_t> ks);

/// For each clustering, how the rows of each cluster lie about its center.
std::vector<std::vector<Scatter>> scatter(Dataset& data, std::span<const Clustering> clusterings,
                                          std::span<const Centers> centers);

// As for a Block, over this rank's input. They write where the input lives. No batch exists.
void label_rows(Dataset& data, const Centers& centers, std::int32_t* labels);
void write_distances(Dataset& data, const Centers& centers, void* distances);

}  // namespace warpmeans::core
