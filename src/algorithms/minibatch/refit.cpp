#include "algorithms/minibatch/refit.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "algorithms/minibatch/revival.hpp"
#include "algorithms/minibatch/schedule.hpp"
#include "algorithms/predict/neighbors.hpp"
#include "algorithms/refine/coreset.hpp"
#include "algorithms/refine/far_rows.hpp"
#include "algorithms/refine/median.hpp"
#include "algorithms/refine/refine.hpp"
#include "algorithms/refine/ward.hpp"

namespace warpmeans::core {
namespace {

/// The share of the inertia that is worth a second fit.
constexpr double worthwhile_share = 0.03;

/// The same for the estimated gain of moving centers. Clusters that differ in width show a few
/// percent even where no move would gain.
constexpr double misplaced_share = 0.08;

/// Whether the rows that were seen have far ones among them, or fail to explain the exact inertia.
bool suspects_far_rows(const Dataset& data, const Solution& rough, std::span<const Scatter> seen) {
  double rows = 0;
  for (const Scatter& cluster : seen) rows += static_cast<double>(cluster.rows);
  const double expected = total_inertia(seen) * (static_cast<double>(data.rows()) / rows);
  return rough.inertia * (1 - worthwhile_share) > expected ||
         may_have_far_rows(seen, worthwhile_share);
}

/// What splitting each cluster is likely to save, as a share of the inertia, highest first.
std::vector<double> split_gains(std::span<const Scatter> clusters, double inertia, int cols) {
  std::vector<double> spreads;
  for (const Scatter& cluster : clusters) {
    if (cluster.squares > 0) spreads.push_back(spread_of(cluster));
  }
  const double usual = lower_median(std::move(spreads));
  std::vector<double> gains;
  for (const Scatter& cluster : clusters) {
    const double saved = cluster.weight * likely_split_gain(spread_of(cluster), usual, cols);
    gains.push_back(std::min(saved, cluster.squares) / inertia);
  }
  std::ranges::sort(gains, std::greater{});
  return gains;
}

/// What uniting each cluster with its nearest neighbor costs, in the same way, lowest first.
std::vector<double> union_costs(Dataset& data, const Centers& centers,
                                std::span<const Scatter> clusters, double inertia) {
  const double total = total_weight(clusters);
  std::vector<double> costs;
  for (const Nearest other : nearest_others(data, centers)) {
    const double factor =
        ward_factor(clusters[costs.size()].weight / total, clusters[other.label].weight / total);
    costs.push_back(factor * other.distance / inertia * total);
  }
  std::ranges::sort(costs);
  return costs;
}

}  // namespace

bool has_misplaced_centers(Dataset& data, const Centers& centers,
                           std::span<const Scatter> clusters) {
  const double inertia = total_inertia(clusters);
  if (clusters.size() < 3 || inertia == 0) return false;
  const std::vector<double> gains = split_gains(clusters, inertia, data.cols());
  const std::vector<double> costs = union_costs(data, centers, clusters, inertia);
  // Other neighbors take over some rows of a union, which makes it cheaper than Ward's figure. On a
  // line, the whole chain of centers shifts to close the gap.
  const double discount = data.cols() == 1 ? 0.4 : 0.7;
  double saved = 0;
  // The cheapest unions are listed from both sides.
  for (std::size_t i = 0; i < costs.size() / 2; ++i) {
    saved += std::max(0.0, gains[i] - discount * costs[2 * i]);
  }
  return saved > misplaced_share;
}

std::optional<Centers> refit_if_poor(Dataset& data, std::unique_ptr<Batch>& batch, Solution rough,
                                     const Evidence& seen, const MiniBatchOptions& options) {
  const std::int32_t k = rough.k();
  const bool poor = seen.jolted || seen.misplaced;
  if (k == 1 || !(poor || suspects_far_rows(data, rough, seen.clusters))) return {};
  measure_clusters(data, *batch, {{0, &rough}});
  std::optional<Centers> seated = seat_far_rows(data, *batch, rough, worthwhile_share);
  if (!seated && !poor) return {};
  batch.reset();

  const std::uint64_t key = derive_key(options.seed, Purpose::search);
  const StopRule rule{1e-3, usual_iterations};
  constexpr std::int64_t least_size = 8192;
  const std::int64_t size = std::max(least_size, 64 * std::int64_t{k});
  const Sample coreset = draw_coreset(data, rough, key, size);
  SampleQueue queue(data, lloyd_visits({&k, 1}, 2, rule));
  queue.fill({&coreset, 1});
  Dataset& rows = queue.next();
  if (rows.rows() < k) return {};
  // Seating serves a few far rows. A heavy tail needs many centers moved, as new seeds do at once.
  Starts starts{std::move(seated).value_or(rough.centers)};
  if (!options.centers.given()) {
    starts.push_back(seeded_starts(rows, k, {Init::kmeans_plusplus, key, 1}).front());
  }
  std::vector<Solution> found = solve(rows, {&k, 1}, starts, rule);
  refine(rows, found, rule, key, size > least_size ? Effort::brief : Effort::full);
  return std::move(found.front().centers);
}

}  // namespace warpmeans::core
