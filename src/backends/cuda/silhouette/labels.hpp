// The labelings of one silhouette pass: their clusters, and the order in which the pass meets the
// rows. Labels are on the card, and stay there.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backends/backend.hpp"
#include "backends/cuda/platform/context.hpp"
#include "kernels/common/silhouette/labels.hpp"

namespace warpmeans::cuda::scoring {

/// A sort cannot be canceled, so it takes no more than this.
inline constexpr std::int64_t max_sorted_rows = 1 << 25;

// As for a Scorer, for labels in either memory space.
std::vector<core::LabelCount> count_labels(const Context& context, const core::Labeling& labeling);
std::vector<std::int32_t> read_labels(const Context& context, const core::Labeling& labeling,
                                      std::span<const std::int64_t> rows);

struct PassLabels {
  std::vector<NumberedClusters> labelings;
  Buffer<NumberedClusters> labelings_on_card;
  /// The rows that the pass meets, each once, in its first `places` places.
  Buffer<std::int32_t> order;
  std::int64_t places = 0;
  int slots = 0;
  /// For a pass by cluster: each cluster's first place in the order, and then the row count.
  std::vector<std::int32_t> starts;
  Buffer<std::int32_t> sizes;
  Buffer<std::int32_t> renumbered;

  [[nodiscard]] bool by_cluster() const { return !starts.empty(); }
};

/// For one labeling of any range.
PassLabels order_by_cluster(const Context& context, const core::Labeling& labeling,
                            std::span<const core::LabelCount> counts, int max_slots);

/// For labelings that have their slots. Brings rows together that agree in every labeling.
PassLabels order_by_tuple(const Context& context, std::vector<NumberedClusters> labelings);

/// For the rows that have one of the `chosen` labels, as in `core::DistanceJob`.
PassLabels order_chosen(const Context& context, const core::Labeling& labeling,
                        std::span<const std::int32_t> chosen);

}  // namespace warpmeans::cuda::scoring
