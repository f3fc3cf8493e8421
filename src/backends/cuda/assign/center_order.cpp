// Yinyang k-means groups the centers by a small k-means. Here a group must be whole center tiles,
// so each split has fixed sizes.
#include "backends/cuda/assign/center_order.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <numeric>

namespace warpmeans::cuda {
namespace {

/// Longer centers are folded onto this many columns, which keeps their distances roughly and makes
/// the ordering cheap beside one iteration.
constexpr int folded_cols = 32;

using Folded = std::array<double, folded_cols>;

struct Center {
  const Folded* values;
  double along;
};

Folded mean_of(std::span<const Center> centers) {
  Folded mean{};
  for (const Center& center : centers) {
    for (int col = 0; col < folded_cols; ++col) mean[col] += (*center.values)[col];
  }
  for (double& value : mean) value /= static_cast<double>(centers.size());
  return mean;
}

/// Splits the centers by a few rounds of 2-means with fixed sizes, and then each side likewise.
void bisect(std::span<Center> centers, std::size_t center_tile) {
  constexpr int rounds = 4;
  if (centers.size() <= center_tile) return;
  const std::size_t left = center_tile * std::bit_floor((centers.size() - 1) / center_tile);
  for (int round = 0; round < rounds; ++round) {
    Folded axis = mean_of(centers.subspan(left));
    std::ranges::transform(axis, mean_of(centers.first(left)), axis.begin(), std::minus{});
    for (Center& center : centers) {
      const double along =
          std::transform_reduce(axis.begin(), axis.end(), center.values->begin(), 0.0);
      center.along = std::isnan(along) ? 0 : along;  // huge values may overflow
    }
    std::ranges::nth_element(centers, centers.begin() + std::ssize(centers.first(left)), {},
                             &Center::along);
  }
  bisect(centers.first(left), center_tile);
  bisect(centers.subspan(left), center_tile);
}

}  // namespace

std::vector<std::int32_t> order_centers(std::span<const double> centers, int cols,
                                        int center_tile) {
  std::vector<Folded> folded(centers.size() / cols);
  std::vector<Center> order;
  order.reserve(folded.size());
  const double* value = centers.data();
  for (Folded& center : folded) {
    for (int col = 0; col < cols; ++col) center[col % folded_cols] += *value++;
    order.push_back({&center, 0});
  }
  bisect(order, center_tile);

  std::vector<std::int32_t> labels(order.size());
  std::ranges::transform(order, labels.begin(), [&](const Center& center) {
    return static_cast<std::int32_t>(center.values - folded.data());
  });
  return labels;
}

}  // namespace warpmeans::cuda
