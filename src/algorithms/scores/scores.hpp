#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/clusters.hpp"

namespace warpmeans::core {

/// What the means of a labeling's clusters tell about it, in the backend's weights.
struct Scores {
  /// About the means.
  std::vector<Scatter> clusters;
  /// Weighted sums of squares: of rows about their cluster's mean, and of those about their own.
  double within = 0;
  double between = 0;
  /// NaN unless 2 to n - 1 clusters hold rows.
  double calinski_harabasz;
  double davies_bouldin;
};

/// Each labeling is contiguous and runs from 0 to its k - 1.
std::vector<Scores> score_labelings(Dataset& data, std::span<const Clustering> labelings,
                                    std::span<const std::int32_t> ks);

}  // namespace warpmeans::core
