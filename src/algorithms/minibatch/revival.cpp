#include "algorithms/minibatch/revival.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "algorithms/predict/neighbors.hpp"
#include "algorithms/refine/median.hpp"
#include "algorithms/refine/reshape.hpp"
#include "algorithms/refine/ward.hpp"
#include "algorithms/seeding/seeding.hpp"
#include "backends/host/top_rows.hpp"
#include "kernels/common/random.hpp"

namespace warpmeans::core {
namespace {

/// The mean square of the distances is at most 1.6 times their squared mean for normal rows, and
/// m times if one of m rows lies far off.
bool is_compact(const Scatter& cluster) {
  if (cluster.rows == 0) return false;
  const double distance = cluster.distances / cluster.weight;
  const double limit = std::max(1.9, static_cast<double>(cluster.rows) / 4);
  return spread_of(cluster) <= limit * distance * distance;
}

/// One round of `revive`. Weights are taken as shares of their total, so no product overflows.
class Revival {
 public:
  Revival(Dataset& data, MiniBatchState& state, const BatchFigures& batch, std::uint64_t key)
      : data_(data),
        state_(state),
        batch_(batch),
        k_(std::ssize(state.weights)),
        cols_(data.cols()),
        key_(key),
        total_(std::accumulate(state.weights.begin(), state.weights.end(), 0.0)),
        fed_weight_(std::min(total_ / static_cast<double>(2 * k_), 8 * batch.row_weight())),
        usual_spread_(median_fed_spread()) {}

  void run(double ratio) {
    if (total_ == 0) return;
    std::vector<Merge> merges = candidate_merges();
    const double limit = ratio * typical_cost(merges);
    std::erase_if(merges,
                  [&](const Merge& merge) { return merge.cost >= limit && !is_wasted(merge); });
    std::sort(merges.begin(), merges.end());

    const RowList donors = donors_beside(merges);
    for (std::size_t i = 0; i < std::min(merges.size(), donors.size()); ++i) {
      const auto [cost, leaving, staying] = merges[i];
      // Halving a round cluster in a plane saves a third of its inertia, and with more columns
      // less. Only a center that has had few rows is given up for so vague a gain.
      if (cost >= inertia(donors[i]) / 3) break;
      if (fed(leaving) && cost >= likely_gain(donors[i])) continue;
      if (state_.weights[leaving] > 0) {
        blend(state_, staying, {mean(leaving), state_.weights[leaving], state_.spreads[leaving]});
      }
      split(donors[i], leaving);
    }
  }

 private:
  struct Merge {
    double cost;
    std::int64_t leaving;
    std::int64_t staying;

    auto operator<=>(const Merge&) const = default;
  };

  double* mean(std::int64_t cluster) { return &state_.means[cluster * cols_]; }

  /// Whether a cluster has enough rows for its figures to be trusted.
  [[nodiscard]] bool fed(std::int64_t cluster) const {
    return state_.weights[cluster] >= fed_weight_;
  }

  [[nodiscard]] double inertia(std::int64_t cluster) const {
    return state_.weights[cluster] / total_ * state_.spreads[cluster];
  }

  [[nodiscard]] double likely_gain(std::int64_t cluster) const {
    const double spread = state_.spreads[cluster];
    const double saved = likely_split_gain(spread, usual_spread_, cols_);
    return (state_.weights[cluster] * saved + batch_.row_weight() * spread) / total_;
  }

  /// A starved center lies on its one row, so its spread says nothing.
  [[nodiscard]] double median_fed_spread() const {
    std::vector<double> spreads;
    for (std::int64_t cluster = 0; cluster < k_; ++cluster) {
      if (fed(cluster)) spreads.push_back(state_.spreads[cluster]);
    }
    return spreads.empty() ? 0 : lower_median(std::move(spreads));
  }

  [[nodiscard]] bool starved(std::int64_t cluster) const {
    return state_.weights[cluster] < 0.75 * fed_weight_;
  }

  /// Whether a center has starved among ordinary rows, rather than serving a few far ones.
  [[nodiscard]] bool is_wasted(const Merge& merge) {
    return starved(merge.leaving) &&
           squared_distance(mean(merge.leaving), mean(merge.staying), cols_) < 4 * usual_spread_;
  }

  Centers means_of(std::span<const std::int64_t> clusters) {
    Centers values;
    values.reserve(clusters.size() * cols_);
    for (const std::int64_t cluster : clusters) {
      values.insert(values.end(), mean(cluster), mean(cluster) + cols_);
    }
    return values;
  }

  /// A quarter of the clusters, the starved ones and then any, each with its nearest neighbor among
  /// the rest. So no cluster both leaves and stays.
  std::vector<Merge> candidate_merges() {
    RowList order = sample_rows(random_bits(key_, k_), k_, k_);
    std::int64_t first = 0;
    for (std::int64_t i = 0; i < k_ && first < k_ / 4; ++i) {
      if (starved(order[i])) std::swap(order[first++], order[i]);
    }
    const std::int64_t count = std::max(k_ / 4, first + std::min<std::int64_t>(k_ / 2, 8));
    const auto leaving = std::span(order).first(count);
    const auto staying = std::span(order).subspan(count);
    const std::vector<Nearest> nearest =
        nearest_centers(data_, means_of(leaving), means_of(staying));

    // A center that serves one far row may not have met it yet, so each is credited with a row.
    const auto share = [&](std::int64_t cluster) {
      return state_.weights[cluster] / total_ + 1 / static_cast<double>(state_.rows);
    };
    std::vector<Merge> merges;
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t from = leaving[i];
      const std::int64_t to = staying[nearest[i].label];
      merges.push_back({ward_factor(share(from), share(to)) * nearest[i].distance, from, to});
    }
    return merges;
  }

  /// The median among fed clusters: in many columns, most others are starved at first.
  [[nodiscard]] double typical_cost(std::span<const Merge> merges) const {
    std::vector<double> costs;
    for (const Merge& merge : merges) {
      if (fed(merge.leaving)) costs.push_back(merge.cost);
    }
    if (costs.empty()) return std::numeric_limits<double>::infinity();
    return upper_median(std::move(costs));
  }

  /// The fed clusters that no merge frees, highest inertia first. One that a far row has dragged
  /// from its other rows is no donor: a center put beside it would never get a row.
  [[nodiscard]] RowList donors_beside(std::span<const Merge> merges) const {
    std::vector<bool> taken(k_);
    for (const Merge& merge : merges) {
      taken[merge.leaving] = true;
      if (fed(merge.leaving)) taken[merge.staying] = true;
    }
    TopRows donors(std::max<std::int64_t>(std::ssize(merges), 1));
    for (std::int64_t cluster = 0; cluster < k_; ++cluster) {
      if (taken[cluster] || !fed(cluster) || !is_compact(batch_.clusters[cluster])) continue;
      donors.offer(cluster, inertia(cluster));
    }
    return donors.rows();
  }

  /// Puts two centers close together on either side of the donor's. Their direction is random: the
  /// steps that follow turn it toward the cluster's widest axis. A center put on a row would
  /// starve, since in many columns rows lie farther from each other than from their mean.
  void split(std::int64_t donor, std::int64_t freed) {
    const double reach = 0.7 * std::sqrt(state_.spreads[donor] / cols_);
    for (int col = 0; col < cols_; ++col) {
      const double step = reach * (random_uniform(random_bits(key_, donor), col) - 0.5);
      std::tie(mean(donor)[col], mean(freed)[col]) = straddle(data_, mean(donor)[col], step);
    }
    state_.weights[freed] = state_.weights[donor] /= 2;
    state_.spreads[freed] = state_.spreads[donor];
    state_.drifts[freed] = state_.drifts[donor] = 0;
  }

  Dataset& data_;
  MiniBatchState& state_;
  const BatchFigures& batch_;
  std::int64_t k_;
  int cols_;
  std::uint64_t key_;
  double total_;
  double fed_weight_;
  double usual_spread_;
};

}  // namespace

void revive(Dataset& data, MiniBatchState& state, const BatchFigures& batch, double ratio,
            std::uint64_t key) {
  if (ratio > 0 && state.weights.size() > 1) Revival(data, state, batch, key).run(ratio);
}

}  // namespace warpmeans::core
