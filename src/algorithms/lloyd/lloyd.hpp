// The Lloyd loop, for any number of models and restarts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "algorithms/seeding/seeding.hpp"
#include "data/clusters.hpp"
#include "warpmeans/fit.hpp"

namespace warpmeans::core {

/// Centers and their figures.
struct Solution {
  Centers centers;
  double inertia = 0;
  Status status;
  std::vector<Scatter> clusters;

  [[nodiscard]] std::int32_t k() const { return static_cast<std::int32_t>(clusters.size()); }
  [[nodiscard]] bool has_empty_cluster() const {
    return std::ranges::count(clusters, 0, &Scatter::rows) > 0;
  }
};

/// Each restart's starting centers. A model of k clusters begins at the first k.
using Starts = std::vector<Centers>;

Starts seeded_starts(Dataset& data, std::int32_t k, const SeedPlan& plan);

/// Steps the batch until every model has stopped. After each step it calls report(models stopped,
/// most iterations).
std::vector<Status> iterate(Batch& batch, const StopRule& rule,
                            const std::function<void(std::int64_t, std::int32_t)>& report);

/// Runs every restart for every k, in as few batches as memory allows, and keeps the lowest
/// inertia for each k, ties to the first restart. If `labels` is given there is one k, and it
/// receives the winner's label for each row in use; its clusters are then only counted.
std::vector<Solution> solve(Dataset& data, std::span<const std::int32_t> ks, const Starts& starts,
                            const StopRule& rule,
                            std::optional<std::int32_t*> labels = std::nullopt);

/// Runs Lloyd from each start, without reporting progress.
std::vector<Solution> descend(Dataset& data, std::vector<Centers> starts, const StopRule& rule);

/// The same for models that each have their own rows and columns. Neighbors in the list with the
/// same window share their passes. The inertias are in the caller's weights.
std::vector<Solution> descend(Dataset& data, std::span<const Centers> starts,
                              std::span<const Window> windows, const StopRule& rule);

/// Sets the clusters of solutions whose centers are those of some models of a finished batch.
void measure_clusters(Dataset& data, Batch& batch, const std::map<int, Solution*>& by_model);

/// About how many distances per row `solve` measures, for choosing a device.
double lloyd_visits(std::span<const std::int32_t> ks, std::int32_t restarts, const StopRule& rule);

template <class Real>
Model<Real> to_model(Dataset& data, const Solution& solution) {
  const State state = solution.status.state;
  std::vector<std::int64_t> sizes;
  sizes.reserve(solution.k());
  for (const Scatter& cluster : solution.clusters) sizes.push_back(cluster.rows);
  return {
      .k = solution.k(),
      .centers = data.result_from<Real>(solution.centers),
      .inertia = data.in_callers_weights(solution.inertia),
      .iterations = solution.status.iterations,
      .stop_reason = state == State::converged   ? StopReason::converged
                     : state == State::tolerance ? StopReason::tolerance
                                                 : StopReason::max_iter,
      .sizes = std::move(sizes),
  };
}

}  // namespace warpmeans::core
