#include "warpmeans/fit.hpp"

#include <optional>

#include "algorithms/lloyd/lloyd.hpp"
#include "algorithms/refine/refine.hpp"
#include "algorithms/refine/reshape.hpp"
#include "data/dataset.hpp"
#include "runtime/checks.hpp"

namespace warpmeans {
namespace {

core::Solution from_centers(core::Dataset& data, std::int32_t k, const FitOptions& options,
                            const StopRule& rule, std::optional<std::int32_t*> labels) {
  const core::Starts starts{data.as_start(data.read_centers(options.centers))};
  return std::move(core::solve(data, {&k, 1}, starts, rule, labels).front());
}

core::Solution from_seeds(core::Dataset& data, std::int32_t k, const FitOptions& options,
                          const StopRule& rule, std::optional<std::int32_t*> labels) {
  std::vector<core::Solution> solutions =
      core::solve(data, {&k, 1},
                  core::seeded_starts(data, k, {options.init, options.seed, options.n_init}), rule);
  if (options.refine) core::refine(data, solutions, rule, options.seed);
  core::Solution& solution = solutions.front();
  core::number_canonically(solution);

  // The new numbers may break ties differently, so the rows are labeled and counted afresh.
  core::Batch batch(data, solution.centers);
  batch.finish();
  core::measure_clusters(data, batch, {{0, &solution}});
  if (labels) batch.write_labels(0, *labels);
  return std::move(solution);
}

template <class Real>
Fit<Real> run_fit(const AnyMatrix& points, const FitOptions& options, const Device& device) {
  const std::int32_t k = core::checked_k(options.k, options.centers);
  core::check_range("n_init", options.n_init, 1, core::max_restarts);
  core::check_clustering_metric(options.metric);
  const StopRule rule = core::checked_stop_rule(options.tol, options.max_iter);
  const std::int32_t restarts = options.centers.given() ? 1 : options.n_init;

  core::Dataset data(points, options, device,
                     {.visits = core::lloyd_visits({&k, 1}, restarts, rule),
                      .k = k,
                      .result_bytes = sizeof(std::int32_t)});
  data.ranks().check_same({{"k", k},
                           {"seed", options.seed},
                           {"init", options.init},
                           {"centers", options.centers.given()},
                           {"n_init", restarts},
                           {"max_iter", rule.max_iter},
                           {"tol", rule.tol},
                           {"refine", options.refine}});
  data.weigh(options.weights);
  data.check_enough_rows("k", k);

  // Rows of weight 0 take no part in the fit, so they need a pass of their own.
  const bool all_rows = data.rows() == data.input_rows();
  Buffer<std::int32_t> labels = data.result<std::int32_t>(points.rows);
  const auto target = all_rows ? std::optional(labels.data()) : std::nullopt;
  const core::Solution solution = options.centers.given()
                                      ? from_centers(data, k, options, rule, target)
                                      : from_seeds(data, k, options, rule, target);
  if (!all_rows) {
    data.monitor().report({Stage::labeling});
    core::label_rows(data, solution.centers, labels.data());
  }
  return {core::to_model<Real>(data, solution), std::move(labels)};
}

}  // namespace

template <class Real>
Fit<Real> detail::fit(const AnyMatrix& points, const FitOptions& options, const Device& device) {
  return core::together(device, [&] { return run_fit<Real>(points, options, device); });
}

template Fit<float> detail::fit(const AnyMatrix&, const FitOptions&, const Device&);
template Fit<double> detail::fit(const AnyMatrix&, const FitOptions&, const Device&);

}  // namespace warpmeans
