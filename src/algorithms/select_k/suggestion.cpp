#include "algorithms/select_k/suggestion.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

#include "algorithms/select_k/strength.hpp"
#include "algorithms/select_k/valleys.hpp"
#include "kernels/common/portable.hpp"

namespace warpmeans::core {
namespace {

// Scores of a valley. An even density mostly passes `level` and `faint`. One cloud seldom reaches
// `deep` at all borders of any one model, or `certain` at any one border of all models.
constexpr double level = 0.5;
constexpr double faint = 0.9;
constexpr double deep = 3.8;
constexpr double certain = 5;

/// Pooled scores of several borders. The first needs other evidence beside it. The second shows
/// valleys by itself, though it cannot say at which borders.
constexpr double suggestive = 2.5;
constexpr double widespread = 4.5;

/// An elbow score that counts as evidence by itself.
constexpr double marked = 2;

/// Elbow scores. The first yields only to certain valleys that some model matches. The second also
/// needs that model to have a sharp elbow, or else its groups are mere detail.
constexpr double decisive = 3;
constexpr double overwhelming = 6;

/// From k = 1 to a few centers, the curve falls with a slope of 2 for rows along a line, about 1.4
/// for a ring, and 1 for rows in a plane.
constexpr double line_like_slope = 1.3;

/// A cluster of fewer rows has no valley to show, and holds outliers.
constexpr std::int64_t least_group_rows = 3;

/// Valleys are measured for the first models, the best elbows and the last model, up to this k.
constexpr std::size_t first_models = 24;
constexpr std::size_t best_elbows = 3;
constexpr std::int32_t largest_measured_k = 512;

/// By how many standard errors some borders, taken together, score above an even density.
double pooled_valley(const Borders& borders,
                     const std::function<bool(const Border&)>& is_chosen = {}) {
  double sum = 0;
  double count = 0;
  for (const Border& border : borders) {
    if (is_chosen && !is_chosen(border)) continue;
    sum += std::min(border.valley, certain) - even_valley;
    ++count;
  }
  return count > 0 ? sum / std::sqrt(count) : 0;
}

std::int32_t count_valleys(const Borders& borders, double least) {
  return static_cast<std::int32_t>(
      std::ranges::count_if(borders, [&](const Border& border) { return border.valley >= least; }));
}

/// What its borders say about one model.
class Partition {
 public:
  Partition(const Solution& model, Borders borders)
      : model_(&model), borders_(std::move(borders)), islands_(model.k()) {
    std::iota(islands_.begin(), islands_.end(), 0);
    for (const Border& border : borders_) {
      if (border.valley >= certain) continue;
      const std::int32_t from = islands_[border.first];
      const std::int32_t to = islands_[border.second];
      std::ranges::replace(islands_, from, to);
    }
  }

  [[nodiscard]] const Solution& model() const { return *model_; }

  /// The sets of clusters that certain valleys keep apart.
  [[nodiscard]] std::int32_t islands() const {
    std::int32_t count = 0;
    for (std::int32_t c = 0; c < model_->k(); ++c) count += islands_[c] == c ? 1 : 0;
    return count;
  }

  /// Every border is a valley.
  [[nodiscard]] bool is_separated() const { return shallowest() >= deep; }

  /// The borders that are not deep look like valleys too, taken together. k-means picks the
  /// thinnest places in few rows, so that takes more where the `elbow`, which may be NaN, gives no
  /// support.
  [[nodiscard]] bool is_plausible(double elbow) const {
    // At a marked elbow, deep borders lend support to others that are thinner than an even density.
    const double limit = elbow >= marked && shallowest() >= even_valley ? certain : deep;
    const auto is_shallow = [limit](const Border& border) { return border.valley < limit; };
    const double needed = elbow > 0 ? std::clamp(5 - 1.5 * elbow, 1.0, suggestive) : suggestive;
    return is_separated() || (shallowest() >= faint && !has_outliers() &&
                              pooled_valley(borders_, is_shallow) >= needed);
  }

  /// Some cluster is no group: it has a few outliers, or a border runs through dense rows.
  [[nodiscard]] bool is_refuted() const {
    return has_outliers() || std::ranges::max(borders_, {}, &Border::ridge).ridge >= 3;
  }

  /// A border lies on a slope, or about outliers, as in one skewed or heavy-tailed cloud.
  [[nodiscard]] bool slices_a_cloud() const { return shallowest() < -level || has_outliers(); }

  /// Every border lies in even density at worst, as between groups that overlap.
  [[nodiscard]] bool is_level() const { return shallowest() >= level; }

  /// The score of all borders together.
  [[nodiscard]] double pooled() const { return pooled_valley(borders_); }

  /// Valleys run through the `islands` too, so there are more groups than this model shows.
  [[nodiscard]] bool has_uncounted_groups() const {
    const auto is_inner = [&](const Border& border) {
      return islands_[border.first] == islands_[border.second];
    };
    return pooled_valley(borders_, is_inner) >= widespread;
  }

 private:
  [[nodiscard]] double shallowest() const {
    return std::ranges::min(borders_, {}, &Border::valley).valley;
  }

  [[nodiscard]] bool has_outliers() const {
    return std::ranges::min(model_->clusters, {}, &Scatter::rows).rows < least_group_rows;
  }

  const Solution* model_;
  Borders borders_;
  /// For each cluster, one of those that it reaches without crossing a valley: the same for all.
  std::vector<std::int32_t> islands_;
};

/// The models whose valleys are measured, by point of the curve.
std::map<std::size_t, const Solution*> models_to_measure(const Curve& curve,
                                                         std::span<const std::size_t> ranking,
                                                         std::span<const Solution> models) {
  const auto best = ranking.first(std::min(best_elbows, ranking.size()));
  std::map<std::size_t, const Solution*> chosen;
  for (std::size_t i = 1; i < curve.ks().size() && curve.ks()[i] <= largest_measured_k; ++i) {
    const Solution& model = *std::ranges::find(models, curve.ks()[i], &Solution::k);
    const bool wanted =
        i <= first_models || i + 1 == curve.ks().size() || std::ranges::count(best, i) > 0;
    if (wanted && !model.has_empty_cluster()) chosen[i] = &model;
  }
  return chosen;
}

/// At most two other k: those of `first`, and then the elbows whose score is 2 or more, or else a
/// bend of at least the root of the best score.
std::vector<std::int32_t> alternatives(const Curve& curve, std::span<const std::size_t> ranking,
                                       std::int32_t suggested, std::vector<std::int32_t> first) {
  for (const std::size_t i : ranking) {
    const double least = std::clamp(std::sqrt(curve.elbow(ranking.front())), least_bend, marked);
    if (curve.elbow(i) >= least) first.push_back(curve.ks()[i]);
  }
  std::vector<std::int32_t> ks;
  for (const std::int32_t k : first) {
    if (ks.size() < 2 && k != suggested && std::ranges::count(ks, k) == 0) ks.push_back(k);
  }
  return ks;
}

class Judge {
 public:
  Judge(Dataset& data, const Curve& curve, std::span<const std::size_t> ranking,
        std::span<const Solution> models, std::uint64_t seed)
      : data_(data), curve_(curve), ranking_(ranking.begin(), ranking.end()), seed_(seed) {
    const auto chosen = models_to_measure(curve, ranking, models);
    if (chosen.empty()) return;
    sample_ =
        draw_density_sample(data, *chosen.rbegin()->second, derive_key(seed, Purpose::sample));
    const std::size_t sharpest = ranking.front();
    for (const auto& [point, model] : chosen) {
      const Partition& partition =
          partitions_.try_emplace(point, *model, measure_borders(sample_, *model, data.monitor()))
              .first->second;
      // One group of many has a deep valley now and then, which must not outweigh a decisive elbow.
      const bool decided = point > sharpest && is_decisive(sharpest);
      const std::int32_t groups =
          partition.is_separated() && !decided ? model->k() : partition.islands();
      if (groups <= groups_) continue;
      groups_ = groups;
      resolving_ = point;
    }
  }

  Suggestion run() {
    const std::size_t point = choose();
    const std::int32_t k = curve_.ks()[point];
    const bool settled =
        is_plausible(point) && !finds_groups_inside(point) && !is_bent_cloud(point);
    const bool too_short = is_too_short(point, settled);
    std::vector<std::int32_t> counted;
    if (!settled && groups_ > 1 && std::ranges::binary_search(curve_.ks(), groups_)) {
      counted = {groups_};
    }
    std::vector<std::size_t> others = ranking_;
    std::erase_if(others, [&](std::size_t i) {
      return groups_ > 1 && i != point && (at(i) == nullptr || is_refuted(i));
    });
    return {k, alternatives(curve_, others, k, counted),
            too_short ? Strength::weak : strength(point, settled), too_short};
  }

 private:
  [[nodiscard]] const Partition* at(std::size_t point) const {
    const auto found = partitions_.find(point);
    return found == partitions_.end() ? nullptr : &found->second;
  }

  [[nodiscard]] bool is_plausible(std::size_t point) const {
    return at(point) != nullptr && at(point)->is_plausible(curve_.elbow(point));
  }

  [[nodiscard]] bool is_decisive(std::size_t point) const {
    return curve_.elbow(point) >= decisive && is_plausible(point);
  }

  [[nodiscard]] bool is_refuted(std::size_t point) const {
    return at(point) != nullptr && at(point)->is_refuted();
  }

  /// The point whose k is the number of groups, if its clusters are those groups.
  [[nodiscard]] std::optional<std::size_t> counted_point() const {
    const std::size_t point = std::ranges::find(curve_.ks(), groups_) - curve_.ks().begin();
    return is_plausible(point) ? std::optional(point) : std::nullopt;
  }

  [[nodiscard]] std::size_t choose() const {
    const std::size_t sharpest = ranking_.front();
    if (at(sharpest) == nullptr) return sharpest;
    if (is_plausible(sharpest) && curve_.ks()[sharpest] >= groups_) return sharpest;
    const std::optional<std::size_t> counted = counted_point();
    const bool finer_level =
        counted && (curve_.elbow(sharpest) < overwhelming || curve_.elbow(*counted) >= least_sharp);
    if (is_decisive(sharpest) && !finer_level) return sharpest;

    // Steps shorten with k on a log axis, so their slopes get noisier. Among elbows that no valley
    // bears out, a larger k must therefore score a little higher.
    const auto merit = [&](std::size_t i) {
      return portable_log(curve_.elbow(i)) - 0.1 * portable_log(curve_.ks()[i]);
    };
    std::vector<std::size_t> open = ranking_;
    std::erase_if(open, [&](std::size_t i) { return at(i) == nullptr; });
    const std::size_t least = counted.value_or(resolving_);
    // If even the first model has more clusters than there are groups, no model stands for them.
    if (groups_ == 1 || (!counted && least == 1)) {
      return std::ranges::max(open, {}, merit);
    }
    // Valleys may first show in a model with more clusters than there are groups. A coarser one
    // with an elbow and no flaw then stands for those groups better.
    std::vector<std::size_t> coarser = open;
    std::erase_if(coarser, [&](std::size_t i) {
      return counted || i > least || curve_.ks()[i] < groups_ || curve_.elbow(i) < least_bend ||
             is_refuted(i) || at(i)->slices_a_cloud();
    });
    // Groups may also touch, and then only an elbow tells of them.
    std::erase_if(open, [&](std::size_t i) {
      return i <= least || curve_.elbow(i) < least_sharp || is_refuted(i) ||
             (i != sharpest && curve_.elbow(i) < curve_.elbow(least));
    });
    open.insert(open.end(), coarser.begin(), coarser.end());
    return open.empty() ? least : std::ranges::max(open, {}, merit);
  }

  /// Whether valleys run through the clusters of a plausible model. Each counts as one more group.
  bool finds_groups_inside(std::size_t point) {
    const Solution& model = at(point)->model();
    const Borders inner = measure_inner_borders(sample_, model, data_.monitor());
    const std::int32_t found = count_valleys(inner, is_decisive(point) ? certain : deep);
    if (found > 0) groups_ = model.k() + found;
    return found > 0 || pooled_valley(inner) >= deep;
  }

  /// The line between two centers of a bent cloud leaves the cloud, which looks like a valley. It
  /// makes no elbow, and closes in a model with twice the centers, as those between groups do not.
  [[nodiscard]] bool is_bent_cloud(std::size_t point) const {
    const std::int32_t k = curve_.ks()[point];
    if (k != groups_ || curve_.elbow(point) >= least_sharp) return false;
    const Partition* finer = at(point);
    for (const auto& [other, partition] : partitions_) {
      if (finer->model().k() < 2 * k && other > point) finer = &partition;
    }
    return finer->islands() == 1;
  }

  /// Whether the last model may have no more clusters than there are groups. `settled` says that
  /// each cluster of the suggested model looks like one group, which a sharp elbow confirms.
  [[nodiscard]] bool is_too_short(std::size_t point, bool settled) const {
    if (groups_ >= curve_.ks().back()) return true;
    if (partitions_.empty()) return false;
    const auto& [end, last] = *partitions_.rbegin();
    if ((settled || point > end) && curve_.elbow(point) >= least_sharp) return false;
    // The clusters of a short range cut through some groups, so not all borders are valleys.
    const bool still_rising = resolving_ == end && 4 * groups_ >= 3 * last.model().k();
    if (still_rising || is_plausible(end) || last.has_uncounted_groups()) return true;
    // Groups of few rows show only inside the last clusters, before any elbow. One of many clusters
    // has a deep valley by chance, so the borders must hint at groups too.
    return curve_.elbow(ranking_.front()) < least_sharp && last.pooled() >= suggestive &&
           count_valleys(measure_inner_borders(sample_, last.model(), data_.monitor()), deep) > 0;
  }

  [[nodiscard]] Strength strength(std::size_t point, bool settled) const {
    if (settled && curve_.ks()[point] == groups_) return Strength::clear;
    const Partition* partition = at(point);
    const bool doubtful = !settled && partition != nullptr;
    if (doubtful && groups_ > 1) return Strength::weak;
    if (doubtful && partition->slices_a_cloud()) return Strength::none;
    if (!settled && curve_.elbow(point) < least_bend) return Strength::none;
    const auto [sharper, tighter] = compare_with_noise(data_, curve_, point, seed_);
    // Few rows along a bent line have sharper elbows by chance than noise, which fills its axes.
    const bool by_chance =
        curve_.slope(0, point) >= line_like_slope && curve_.elbow(point) < decisive;
    if (sharper && tighter) return doubtful || by_chance ? Strength::weak : Strength::clear;
    const bool hinted = (sharper || tighter) && (!doubtful || partition->is_level());
    return hinted || settled ? Strength::weak : Strength::none;
  }

  Dataset& data_;
  const Curve& curve_;
  std::vector<std::size_t> ranking_;
  std::uint64_t seed_;
  DensitySample sample_{};
  /// By point of the curve.
  std::map<std::size_t, Partition> partitions_;
  /// The most groups that valleys set apart in any model, and the first point with that many.
  std::int32_t groups_ = 1;
  std::size_t resolving_ = 0;
};

}  // namespace

Suggestion suggest_by_elbow(const Curve& curve, std::span<const std::size_t> ranking) {
  const std::int32_t k = curve.ks()[ranking.front()];
  return {k, alternatives(curve, ranking, k, {})};
}

Suggestion suggest_and_judge(Dataset& data, const Curve& curve,
                             std::span<const std::size_t> ranking, std::span<const Solution> models,
                             std::uint64_t seed) {
  data.monitor().report({Stage::judging, 0, reference_tables});
  Suggestion suggestion = Judge(data, curve, ranking, models, seed).run();
  data.monitor().report({Stage::judging, reference_tables, reference_tables});
  return suggestion;
}

}  // namespace warpmeans::core
