#include "algorithms/refine/far_rows.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "algorithms/predict/neighbors.hpp"
#include "algorithms/refine/median.hpp"
#include "algorithms/refine/ward.hpp"
#include "data/sample.hpp"

namespace warpmeans::core {
namespace {

/// A row is far at this many times the mean squared distance.
constexpr double far_factor = 16;

/// The part of a cluster's inertia that is due to the variance of its rows' distances. It is 0.36
/// of the whole for normal rows in one column and about 1 / (2 d) in d. A far row adds nearly its
/// whole squared distance.
double unevenness(const Scatter& cluster) {
  return cluster.squares - cluster.distances / cluster.weight * cluster.distances;
}

}  // namespace

double total_weight(std::span<const Scatter> clusters) {
  double total = 0;
  for (const Scatter& cluster : clusters) total += cluster.weight;
  return total;
}

double total_inertia(std::span<const Scatter> clusters) {
  double total = 0;
  for (const Scatter& cluster : clusters) total += cluster.squares;
  return total;
}

bool may_have_far_rows(std::span<const Scatter> clusters, double share) {
  const double inertia = total_inertia(clusters);
  std::vector<double> ratios;
  for (const Scatter& cluster : clusters) {
    if (cluster.squares > 0) ratios.push_back(unevenness(cluster) / cluster.squares);
  }
  if (ratios.empty()) return false;
  const double usual = std::min(1.5 * lower_median(std::move(ratios)), 0.4);
  const double far = far_factor * (inertia / total_weight(clusters));

  double excess = 0;
  for (const Scatter& cluster : clusters) {
    if (cluster.squares == 0) continue;
    // Far rows may also share a cluster, and lie evenly about its center.
    const bool all_far = cluster.squares > far * cluster.weight;
    excess +=
        all_far ? cluster.squares : std::max(0.0, unevenness(cluster) - usual * cluster.squares);
  }
  return excess > share * inertia;
}

std::optional<Centers> seat_far_rows(Dataset& data, Batch& batch, const Solution& from,
                                     double share) {
  const std::size_t cols = data.cols();
  const std::int64_t count = std::min<std::int64_t>(std::clamp(from.k(), 64, 512), data.rows());
  RowList rows = batch.farthest_rows(0, count);
  if (rows.empty()) return {};
  std::ranges::sort(rows);
  const Centers values = read_rows(data, rows);
  const std::vector<double> weights = read_weights(data, rows);
  const std::vector<Nearest> nearest = nearest_centers(data, values, from.centers);

  const double total = total_weight(from.clusters);
  const double mean_square = from.inertia / total;
  WeightedMeans clusters{from.centers, {}};
  for (const Scatter& cluster : from.clusters) clusters.weights.push_back(cluster.weight / total);

  // Each far row leaves its cluster and becomes one of its own.
  double gain = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double weight = weights[i] / total;
    const double rest = clusters.weights[nearest[i].label] - weight;
    if (nearest[i].distance < far_factor * mean_square) continue;
    const double* row = &values[i * cols];
    double* mean = &clusters.means[nearest[i].label * cols];
    if (rest <= weight / 2) {
      // The row has the cluster to itself, though a mini-batch center need not lie on it.
      gain += (weight - rest) * squared_distance(mean, row, data.cols());
      std::copy_n(row, cols, mean);
      continue;
    }
    withdraw_from_mean(data, mean, rest, row, weight);
    gain += ward_factor(rest, weight) * squared_distance(mean, row, data.cols());
    clusters.weights[nearest[i].label] = rest;
    clusters.weights.push_back(weight);
    clusters.means.insert(clusters.means.end(), row, row + cols);
  }
  const double least_gain = share * mean_square;
  if (gain <= least_gain) return {};
  Agglomeration seated = agglomerate(data, std::move(clusters), from.k());
  if (gain - seated.cost <= least_gain) return {};
  return data.as_start(std::move(seated.means));
}

}  // namespace warpmeans::core
