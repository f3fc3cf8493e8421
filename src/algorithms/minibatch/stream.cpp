#include "algorithms/minibatch/stream.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "algorithms/minibatch/schedule.hpp"
#include "algorithms/predict/neighbors.hpp"
#include "algorithms/refine/median.hpp"
#include "algorithms/refine/ward.hpp"
#include "algorithms/seeding/seeding.hpp"
#include "kernels/common/distance.hpp"

namespace warpmeans::core {
namespace {

/// A drift counts as noise up to the cost of this many usual rows. A small batch is held to less:
/// the first rows of a new group come alone, and once absorbed they widen what is usual.
double noise_rows(std::int64_t batch_rows) {
  return std::clamp(static_cast<double>(batch_rows) / 8, 3.0, 32.0);
}

/// One step. Weights and inertias are shares of the total weight, so that no product overflows.
class Step {
 public:
  Step(MiniBatchState& state, const BatchRows& rows, const BatchFigures& batch)
      : state_(state),
        rows_(rows),
        batch_(batch),
        k_(static_cast<std::int32_t>(state.weights.size())),
        cols_(rows.data.cols()),
        seen_(std::accumulate(state.weights.begin(), state.weights.end(), 0.0)),
        total_(seen_ + batch.weight),
        row_(batch.row_weight() / total_),
        usual_(find_usual()),
        // The second term keeps the noise of small clusters from counting as drift.
        tolerance_(usual_.spread * (0.1 / k_ + noise_rows(batch.rows) * row_)),
        drifts_(k_) {
    check_total_weight(total_);
    for (std::int32_t cluster = 0; cluster < k_; ++cluster) {
      const double before = earlier_drift(cluster);
      drifts_[cluster] = std::max(0.0, before + excess(cluster));
      if (is_alarming(before, drifts_[cluster])) drifting_.push_back(cluster);
    }
  }

  [[nodiscard]] bool is_steady() const { return drifting_.empty(); }

  /// Adds the batch to the clusters that it met. Early rows met poor centers, so a cluster's t-th
  /// row counts in proportion to t^4. That would add noise to a small cluster, and unless the rows
  /// are shuffled, drag a center away from its early rows.
  void absorb() {
    const double exponent = 4 * likeness();
    for (std::int32_t cluster = 0; cluster < k_; ++cluster) {
      if (batch_.weights[cluster] == 0) continue;
      const double weight = state_.weights[cluster] / total_;
      const double maturity = weight > 0 ? weight / (weight + 16 * row_) : 0;
      const double emphasis = drifts_[cluster] > tolerance_ ? 1 : 1 + exponent * maturity;
      blend(state_, cluster, summary(batch_, cluster), emphasis);
      state_.drifts[cluster] = per_weight(drifts_[cluster], state_.weights[cluster] / total_);
    }
  }

  /// Adds the batch with centers of its own, and unites clusters until k are left.
  void rearrange(std::uint64_t key) {
    const BatchFigures finer = rows_.measure(more_centers(key));
    MiniBatchState grown = state_;
    const std::size_t count = finer.weights.size();
    grown.means.resize(count * cols_);
    grown.weights.resize(count);
    grown.spreads.resize(count);
    for (std::size_t cluster = 0; cluster < count; ++cluster) {
      if (finer.weights[cluster] > 0) blend(grown, cluster, summary(finer, cluster));
    }
    for (double& weight : grown.weights) weight /= total_;
    const std::vector<std::int32_t> heirs = hand_over_drifts(grown);
    adopt(grown, heirs, agglomerate(rows_.data, {grown.means, grown.weights}, k_));
  }

 private:
  /// A typical cluster's figures.
  struct Usual {
    double spread = 0;
    double inertia = 0;
  };

  [[nodiscard]] RowSummary summary(const BatchFigures& batch, std::size_t cluster) const {
    return {&batch.means[cluster * cols_], batch.weights[cluster], batch.spreads[cluster]};
  }

  /// A share can underflow to 0.
  static double per_weight(double inertia, double weight) {
    return weight > 0 ? std::min(inertia / weight, std::numeric_limits<double>::max()) : 0;
  }

  [[nodiscard]] double earlier_drift(std::int32_t cluster) const {
    return state_.weights[cluster] / total_ * state_.drifts[cluster];
  }

  /// From 0 to 1: how much the batch looks like a random draw from the rows before it, both in its
  /// shares of the clusters and in its mean.
  [[nodiscard]] double likeness() const {
    if (seen_ == 0 || batch_.rows < telling_rows) return 0;
    double overlap = 0;
    for (std::int32_t cluster = 0; cluster < k_; ++cluster) {
      overlap += std::min(state_.weights[cluster] / seen_, batch_.weights[cluster] / batch_.weight);
    }
    return overlap <= 0.5 || mean_has_shifted() ? 0 : std::min(4 * overlap - 2, 1.0);
  }

  /// Whether the batch's mean is over two standard errors from that of the rows before it.
  [[nodiscard]] bool mean_has_shifted() const {
    const std::vector<double> old_mean = overall_mean(state_.means, state_.weights, seen_);
    const std::vector<double> new_mean = overall_mean(batch_.means, batch_.weights, batch_.weight);
    const double shift = ward_factor(seen_ / total_, batch_.weight / total_) *
                         squared_distance(old_mean, new_mean, cols_);
    // The variance only grows, and a part of it usually explains the shift.
    double variance = usual_.spread;
    for (std::size_t cluster = 0; shift > 4 * row_ * variance; ++cluster) {
      if (cluster == state_.weights.size()) return true;
      variance += state_.weights[cluster] / seen_ *
                  squared_distance(&state_.means[cluster * cols_], old_mean, cols_);
    }
    return false;
  }

  [[nodiscard]] std::vector<double> overall_mean(std::span<const double> means,
                                                 std::span<const double> weights,
                                                 double total) const {
    std::vector<double> mean(cols_);
    for (std::size_t cluster = 0; cluster < weights.size(); ++cluster) {
      const double share = weights[cluster] / total;
      for (int col = 0; col < cols_; ++col) mean[col] += share * means[cluster * cols_ + col];
    }
    return mean;
  }

  /// Of the rows so far. While most of those are seeds they have no spread, so a batch that reaches
  /// many clusters is judged by itself, as the first must be.
  [[nodiscard]] Usual find_usual() const {
    const bool by_itself =
        seen_ == 0 || (state_.rows < 2 * std::int64_t{k_} &&
                       k_ - std::ranges::count(batch_.weights, 0.0) >= telling_rows);
    const std::vector<double>& weights = by_itself ? batch_.weights : state_.weights;
    const std::vector<double>& all_spreads = by_itself ? batch_.spreads : state_.spreads;
    double mean = 0;
    std::vector<double> spreads;
    std::vector<double> inertias;
    for (std::int32_t cluster = 0; cluster < k_; ++cluster) {
      if (all_spreads[cluster] == 0) continue;
      mean += weights[cluster] / (by_itself ? batch_.weight : seen_) * all_spreads[cluster];
      spreads.push_back(all_spreads[cluster]);
      inertias.push_back(weights[cluster] / total_ * all_spreads[cluster]);
    }
    if (spreads.empty()) return {};
    return {std::min(mean, lower_median(std::move(spreads))), lower_median(std::move(inertias))};
  }

  /// A cluster may be wider than usual if it is light. Otherwise it may hold several groups, and
  /// its own spread must not hide that.
  [[nodiscard]] double expected_spread(std::int32_t cluster) const {
    const double allowed = per_weight(2 * usual_.inertia, state_.weights[cluster] / total_);
    return std::max(usual_.spread, std::min(state_.spreads[cluster], allowed));
  }

  /// What a cluster's new rows cost beyond the allowance, by their mean or by their spread. By
  /// chance alone, the mean costs as much as one row does.
  [[nodiscard]] double excess(std::int32_t cluster) const {
    const double added = batch_.weights[cluster] / total_;
    if (added == 0) return 0;
    const double spread = expected_spread(cluster);
    const std::size_t first = std::size_t{1} * cluster * cols_;
    const double shift = ward_factor(state_.weights[cluster] / total_, added) *
                         squared_distance(&state_.means[first], &batch_.means[first], cols_);
    return std::max(shift - 0.05 * added * spread,
                    added * (batch_.spreads[cluster] - 1.5 * spread)) -
           2 * row_ * spread;
  }

  /// A drift that rearranging could not relieve is looked at again each time that it doubles.
  [[nodiscard]] bool is_alarming(double before, double after) const {
    if (after <= tolerance_) return false;
    return before <= tolerance_ || after - before > tolerance_ ||
           std::ilogb(after) > std::ilogb(before);
  }

  /// The k centers, the means of the drifting clusters' new rows, and seeds for what those miss: a
  /// few for each average cluster's worth of drift.
  Centers more_centers(std::uint64_t key) {
    MiniBatchState more = state_;
    double drift = 0;
    for (const std::int32_t cluster : drifting_) {
      const double* mean = summary(batch_, cluster).mean;
      more.means.insert(more.means.end(), mean, mean + cols_);
      drift += drifts_[cluster] - earlier_drift(cluster);
    }
    const double worth = 4 * drift * k_;
    const std::int64_t wanted =
        worth < k_ * usual_.spread ? static_cast<std::int64_t>(worth / usual_.spread) : k_;
    const std::int64_t count = k_ + std::ssize(drifting_) + std::min(wanted + 2, batch_.rows - 1);
    return extend_centers(rows_.data, centers_of(rows_.data, more),
                          static_cast<std::int32_t>(count), key);
  }

  /// A group that arrives a few rows at a time has gone into an old cluster so far, and its rows in
  /// this batch alone may never be worth a center. So each old cluster hands the weight behind its
  /// drift to its heir: the new cluster beside it that would cost most to take in. Returns the
  /// heirs; a cluster with none is its own.
  std::vector<std::int32_t> hand_over_drifts(MiniBatchState& grown) const {
    const std::span<const double> added = std::span(grown.means).subspan(state_.means.size());
    std::vector<std::int32_t> heirs(k_);
    std::iota(heirs.begin(), heirs.end(), 0);
    std::vector<double> costs(k_);
    for (std::int32_t next = k_;
         const Nearest host : nearest_centers(rows_.data, added, state_.means)) {
      const double cost = grown.weights[next] * host.distance;
      if (cost > costs[host.label])
        std::tie(costs[host.label], heirs[host.label]) = std::pair(cost, next);
      ++next;
    }
    for (std::int32_t host = 0; host < k_; ++host) {
      const double drift = earlier_drift(host);
      if (heirs[host] == host || drift == 0) continue;
      double* mean = &grown.means[std::size_t{1} * host * cols_];
      const double* target = &grown.means[std::size_t{1} * heirs[host] * cols_];
      // Taking a part p of weight w out at a distance g saves w g^2 p / (1 - p).
      double& weight = grown.weights[host];
      const double part =
          std::min(0.5, drift / (drift + weight * squared_distance(mean, target, cols_)));
      withdraw_from_mean(rows_.data, mean, 1 - part, target, part);
      grown.spreads[host] = std::max(0.0, grown.spreads[host] - drift / weight);
      grown.weights[heirs[host]] += part * weight;
      weight -= part * weight;
    }
    return heirs;
  }

  /// A cluster keeps its drift unless its heir has gone elsewhere.
  void adopt(const MiniBatchState& grown, std::span<const std::int32_t> heirs,
             Agglomeration united) {
    std::vector<double> weights(k_);
    std::vector<double> inertias(k_);
    std::vector<double> drifts(k_);
    for (std::size_t part = 0; part < united.owners.size(); ++part) {
      const std::size_t owner = united.owners[part];
      const double gap =
          squared_distance(&grown.means[part * cols_], &united.means[owner * cols_], cols_);
      weights[owner] += grown.weights[part];
      inertias[owner] += grown.weights[part] * (grown.spreads[part] + gap);
      if (part < heirs.size() && united.owners[heirs[part]] == united.owners[part]) {
        drifts[owner] += drifts_[part];
      }
    }
    state_.means = std::move(united.means);
    for (std::int32_t cluster = 0; cluster < k_; ++cluster) {
      state_.weights[cluster] = weights[cluster] * total_;
      state_.spreads[cluster] = per_weight(inertias[cluster], weights[cluster]);
      state_.drifts[cluster] =
          std::min(per_weight(drifts[cluster], weights[cluster]), state_.spreads[cluster]);
    }
  }

  MiniBatchState& state_;
  const BatchRows& rows_;
  const BatchFigures& batch_;
  std::int32_t k_;
  int cols_;
  /// The weight before the batch, and with it.
  double seen_;
  double total_;
  /// The share of an average row of the batch.
  double row_;
  Usual usual_;
  /// A cluster whose drift costs more inertia than this may need another center.
  double tolerance_;
  /// Each cluster's drift with this batch, as inertia.
  std::vector<double> drifts_;
  std::vector<std::int32_t> drifting_;
};

}  // namespace

StreamStep take_from_stream(MiniBatchState& state, const BatchRows& rows, bool may_move,
                            std::uint64_t key) {
  BatchFigures batch = rows.measure(centers_of(rows.data, state));
  Step step(state, rows, batch);
  const bool steady = step.is_steady() || !may_move;
  steady ? step.absorb() : step.rearrange(key);
  state.rows += batch.rows;
  ++state.steps;
  return {std::move(batch), steady};
}

}  // namespace warpmeans::core
