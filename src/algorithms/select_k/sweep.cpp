#include "warpmeans/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "algorithms/lloyd/lloyd.hpp"
#include "algorithms/refine/refine.hpp"
#include "algorithms/refine/reshape.hpp"
#include "algorithms/scores/scores.hpp"
#include "algorithms/select_k/density_sample.hpp"
#include "algorithms/select_k/elbow.hpp"
#include "algorithms/select_k/suggestion.hpp"
#include "algorithms/silhouette/silhouette.hpp"
#include "data/dataset.hpp"
#include "runtime/checks.hpp"

namespace warpmeans {
namespace {

/// Ascending and distinct.
std::vector<std::int32_t> checked_ks(const SweepOptions& options) {
  std::vector<std::int32_t> ks = options.ks;
  if (ks.empty()) {
    core::check_range("k_min", options.k_min, 1, core::max_k);
    core::check_range("k_max", options.k_max, options.k_min, core::max_k);
    ks.resize(options.k_max - options.k_min + 1);
    std::iota(ks.begin(), ks.end(), options.k_min);
    return ks;
  }
  for (const std::int32_t k : ks) core::check_range("ks", k, 1, core::max_k);
  std::sort(ks.begin(), ks.end());
  ks.erase(std::unique(ks.begin(), ks.end()), ks.end());
  return ks;
}

std::int64_t scored_rows(SilhouetteMode mode, std::int64_t rows) {
  if (mode == SilhouetteMode::none) return 0;
  return mode == SilhouetteMode::automatic && rows > exact_silhouette_rows ? silhouette_sample_size
                                                                           : rows;
}

struct Figures {
  core::Scores scores;
  Silhouette silhouette;
};

/// Labels are not kept, so the models label the rows once more, a batch at a time.
std::vector<Figures> measure(core::Dataset& data, std::span<const std::int32_t> ks,
                             std::span<const core::Solution> solutions,
                             const SweepOptions& options) {
  const std::int64_t scored = scored_rows(options.silhouette, data.rows());
  core::SweepSilhouettes silhouettes(data, solutions.back(), options.seed, scored);
  const Stage stage = scored > 0 ? Stage::silhouette : Stage::labeling;
  // Each batch measures the sample's distances anew. Streamed rows are labeled a few more times
  // instead, which costs less if the centers are few.
  const bool few_centers =
      2 * std::reduce(ks.begin(), ks.end(), std::int64_t{0}) < silhouettes.sampled_rows();
  if (few_centers && core::batch_size(data, ks) < ks.size()) data.keep_nothing();
  std::vector<Figures> figures;
  while (figures.size() < ks.size()) {
    const std::size_t first = figures.size();
    data.monitor().report({stage, std::ssize(figures), std::ssize(ks)});
    const std::size_t size = core::batch_size(data, ks.subspan(first));
    std::vector<core::Centers> models;
    for (const auto& solution : solutions.subspan(first, size)) models.push_back(solution.centers);
    core::Batch batch(data, models);
    models.clear();
    batch.finish();
    std::vector<core::Clustering> labelings;
    for (int model = 0; model < static_cast<int>(size); ++model) {
      labelings.emplace_back(batch, model);
    }
    for (core::Scores& scores : core::score_labelings(data, labelings, ks.subspan(first, size))) {
      figures.push_back({std::move(scores), {}});
    }
    if (ks[first] == 1) labelings.erase(labelings.begin());
    if (scored == 0 || labelings.empty()) continue;
    std::size_t next = figures.size() - labelings.size();
    for (Silhouette& silhouette : silhouettes.score(labelings)) {
      figures[next++].silhouette = std::move(silhouette);
    }
  }
  data.monitor().report({stage, std::ssize(ks), std::ssize(ks)});
  return figures;
}

/// The variance left at k = 1, whether or not that was swept, and then at each other k. That is
/// the inertia, except that a cosine center of unit length is not its cluster's mean.
std::vector<double> unexplained(Metric metric, std::span<const core::Solution> solutions,
                                std::span<const Figures> figures) {
  std::vector<double> left;
  if (solutions.front().k() > 1) {
    left.push_back(figures.front().scores.within + figures.front().scores.between);
  }
  for (std::size_t i = 0; i < solutions.size(); ++i) {
    left.push_back(metric == Metric::cosine ? figures[i].scores.within : solutions[i].inertia);
  }
  core::check_inertia(left.front());
  return left;
}

/// The part of the curve that tells of the rows' groups. `left` is from `unexplained`.
core::Curve telling_curve(const core::Dataset& data, std::vector<std::int32_t> ks,
                          std::vector<double> left, std::span<const core::Solution> solutions) {
  if (ks.front() > 1) ks.insert(ks.begin(), 1);
  const std::size_t exact = std::find(left.begin() + 1, left.end(), 0.0) - left.begin();
  if (exact == left.size()) return {std::move(ks), left};
  // Any rows are fitted exactly by as many centers, so that is a finding only where rows repeat.
  // With an empty cluster, it belongs to a lower k that was not listed.
  const core::Solution& fit = solutions[exact + solutions.size() - ks.size()];
  const std::int64_t lone_rows = std::ranges::count(fit.clusters, 1, &Scatter::rows);
  if (data.rows() < 2 * std::int64_t{fit.k()} || lone_rows > 2 || fit.has_empty_cluster() ||
      core::is_coarsely_recorded(fit, data.cols())) {
    ks.resize(exact);
    left.resize(exact);
  }
  return {std::move(ks), left};
}

template <class Real>
Sweep<Real> run_sweep(const AnyMatrix& points, const SweepOptions& options, const Device& device) {
  const std::vector<std::int32_t> ks = checked_ks(options);
  core::check_range("n_init", options.n_init, 1, core::max_restarts);
  core::check_clustering_metric(options.metric);
  const StopRule rule = core::checked_stop_rule(options.tol, options.max_iter);

  const double visits = core::lloyd_visits(ks, options.n_init, rule) +
                        static_cast<double>(scored_rows(options.silhouette, points.rows));
  core::Dataset data(points, options, device, {visits, ks.back()});
  data.ranks().check_same({{"ks", ks},
                           {"seed", options.seed},
                           {"init", options.init},
                           {"n_init", options.n_init},
                           {"max_iter", rule.max_iter},
                           {"tol", rule.tol},
                           {"refine", options.refine},
                           {"silhouette", options.silhouette},
                           {"strength", options.strength}});
  data.weigh(options.weights);
  data.check_enough_rows(options.ks.empty() ? "k_max" : "ks", ks.back());
  const auto starts =
      core::seeded_starts(data, ks.back(), {options.init, options.seed, options.n_init});
  std::vector<core::Solution> solutions = core::solve(data, ks, starts, rule);
  if (options.refine) core::refine(data, solutions, rule, options.seed);
  core::make_monotone(data, solutions, rule);
  for (core::Solution& solution : solutions) core::number_canonically(solution);
  const std::vector<Figures> figures = measure(data, ks, solutions, options);
  // The new numbers may have broken ties differently, so the sizes are those just counted.
  for (std::size_t i = 0; i < ks.size(); ++i) solutions[i].clusters = figures[i].scores.clusters;

  const std::vector<double> left = unexplained(options.metric, solutions, figures);
  const core::Curve curve = telling_curve(data, ks, left, solutions);

  // A first k above 2 would be credited with an elbow anywhere below it, unless it fits exactly.
  std::vector<std::size_t> ranking = curve.ranking();
  if (ks.front() > 2 && left[1] > 0) std::erase(ranking, 1);
  const std::size_t unlisted = left.size() - ks.size();
  std::erase_if(ranking,
                [&](std::size_t i) { return solutions[i - unlisted].has_empty_cluster(); });

  Sweep<Real> result;
  for (std::size_t i = 0; i < ks.size(); ++i) {
    const auto& [scores, silhouette] = figures[i];
    const std::size_t point = i + unlisted;
    result.models.push_back({core::to_model<Real>(data, solutions[i]), silhouette.mean,
                             silhouette.estimated, silhouette.standard_error,
                             left.front() > left[point] ? 1 - left[point] / left.front() : 0,
                             scores.calinski_harabasz, scores.davies_bouldin});
    if (std::ranges::count(ranking, point) > 0) result.models.back().elbow = curve.elbow(point);
  }

  if (ranking.empty()) return result;
  const bool exact = left[ranking.front()] == 0;
  core::Suggestion suggestion =
      options.strength && !exact
          ? core::suggest_and_judge(data, curve, ranking, solutions, options.seed)
          : core::suggest_by_elbow(curve, ranking);
  result.suggested_k = suggestion.k;
  result.alternatives = std::move(suggestion.alternatives);
  result.strength = suggestion.strength;
  // No larger k can improve on an exact fit, and noise has one only if its values are coarse.
  if (options.strength && exact) {
    const core::Solution& fit = solutions[ranking.front() - unlisted];
    result.strength =
        core::may_be_coarsely_recorded(fit, data.cols()) ? Strength::weak : Strength::clear;
  }
  result.range_too_short = suggestion.range_too_short && left.back() > 0;
  return result;
}

}  // namespace

template <class Real>
Sweep<Real> detail::sweep(const AnyMatrix& points, const SweepOptions& options,
                          const Device& device) {
  return core::together(device, [&] { return run_sweep<Real>(points, options, device); });
}

template Sweep<float> detail::sweep(const AnyMatrix&, const SweepOptions&, const Device&);
template Sweep<double> detail::sweep(const AnyMatrix&, const SweepOptions&, const Device&);

}  // namespace warpmeans
