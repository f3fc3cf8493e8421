// Whether the rows thin out between neighboring clusters, as they do between groups.
//
// k-means cuts any rows into clusters, and skew or heavy tails bend its curve as groups do. What
// one cloud lacks is a valley of density. So each pair of neighbors gets a histogram along the line
// through its centers, of those of its rows that lie straight across from the face that the two
// clusters share. That region is convex, so a log-concave cloud gives a histogram with one mode.
// All rows of the two clusters would not do: in many columns, they have two modes in any cloud.
#pragma once

#include <cstdint>
#include <vector>

#include "algorithms/lloyd/lloyd.hpp"
#include "algorithms/select_k/density_sample.hpp"

namespace warpmeans::core {

/// Where two clusters meet. Both figures are in standard errors.
struct Border {
  std::int32_t first;
  std::int32_t second;
  /// How far the density between the centers falls below that at both. It is the best of many
  /// windows, so an even density scores about `even_valley`, and a slope or a peak about 0 or less.
  double valley;
  /// How far the density between the centers stays above 0.7 of that at one of them.
  double ridge;
};

inline constexpr double even_valley = 1.3;

using Borders = std::vector<Border>;

/// One for each edge of the centers' relative neighborhood graph, which is connected.
Borders measure_borders(const DensitySample& sample, const Solution& model, Monitor& monitor);

/// For each cluster that can be cut in two, the border between its halves. The cut starts from the
/// cluster's farthest row, so it can find a group that is too small to earn a center in a sweep.
Borders measure_inner_borders(const DensitySample& sample, const Solution& model, Monitor& monitor);

}  // namespace warpmeans::core
