// Mini-batch k-means. Like faiss's e-means (contrib/e_means), it keeps centers as moving averages,
// revives those of little use by their cost, and ends with a closing pass. The schedule, the
// estimate of costs and the sampling differ.
//
// The backend labels each batch and returns its clusters' exact means and scatter. A last pass
// labels all rows, which shows whether the fit must start again: see refit.hpp.
#include "warpmeans/minibatch.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "algorithms/lloyd/lloyd.hpp"
#include "algorithms/minibatch/averages.hpp"
#include "algorithms/minibatch/pass.hpp"
#include "algorithms/minibatch/refit.hpp"
#include "algorithms/minibatch/revival.hpp"
#include "algorithms/minibatch/schedule.hpp"
#include "algorithms/minibatch/stream.hpp"
#include "algorithms/refine/refine.hpp"
#include "algorithms/refine/reshape.hpp"
#include "data/sample.hpp"
#include "kernels/common/random.hpp"
#include "kernels/common/rows.hpp"
#include "runtime/checks.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans {
namespace core {
namespace {

/// A fit can forget fast, since closing averages the noise out.
constexpr int forgetting = 6;

/// A second repair is for tails so heavy that the first one saw only their tips.
constexpr int most_repairs = 2;

enum class Draw : std::uint8_t { sample, pass, revival, seeds };

std::uint64_t key_for(const MiniBatchOptions& options, Draw draw, std::int64_t step = 0) {
  return random_bits(derive_key(options.seed, Purpose::minibatch, static_cast<int>(draw)), step);
}

void check_options(const MiniBatchOptions& options) {
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  check_range("n_init", options.n_init, 1, max_restarts);
  check_range("init_size", options.init_size, 0, max_block_rows);
  check_range("batch_size", options.batch_size, 0, max_block_rows);
  check_range("max_iter", options.max_iter, 0, most);
  check_range("max_no_improvement", options.max_no_improvement, 0, most);
  check_not_negative("tol", options.tol);
  check_not_negative("reassignment_ratio", options.reassignment_ratio);
  check_clustering_metric(options.metric);
}

void check_alike(const Dataset& data, std::int32_t k, const MiniBatchOptions& options) {
  data.ranks().check_same({{"k", k},
                           {"seed", options.seed},
                           {"init", options.init},
                           {"centers", options.centers.given()},
                           {"n_init", options.n_init},
                           {"init_size", options.init_size},
                           {"batch_size", options.batch_size},
                           {"max_iter", options.max_iter},
                           {"tol", options.tol},
                           {"max_no_improvement", options.max_no_improvement},
                           {"reassignment_ratio", options.reassignment_ratio},
                           {"compute_labels", options.compute_labels}});
}

/// Returns the k of a state that has started.
std::int32_t checked_state(const MiniBatchState& state, std::int32_t k, std::int64_t cols) {
  const std::int64_t clusters = std::ssize(state.weights);
  const auto is_size = [](double value) { return value >= 0 && std::isfinite(value); };
  const auto is_count = [](std::int64_t count) { return count >= 0 && count < 1LL << 62; };
  if (clusters < 1 || clusters > max_k || std::ssize(state.spreads) != clusters ||
      std::ssize(state.means) % clusters != 0 ||
      !std::ranges::all_of(state.means, [](double mean) { return usable(mean); }) ||
      !std::ranges::all_of(state.weights, is_size) ||
      (!state.drifts.empty() && std::ssize(state.drifts) != clusters) ||
      !std::ranges::all_of(state.drifts, is_size) || !std::ranges::all_of(state.spreads, is_size) ||
      !is_count(state.rows) || !is_count(state.steps)) {
    throw InvalidArgument("state", "must be the default one, or one that a fit has left");
  }
  if (k != 0 && k != clusters) {
    throw InvalidArgument("k", "is " + std::to_string(k) + ", but the state has " +
                                   std::to_string(clusters) + " clusters");
  }
  if (const std::int64_t own = std::ssize(state.means) / clusters; own != cols) {
    throw InvalidArgument("points", "must have " + std::to_string(own) +
                                        " columns for the state, not " + std::to_string(cols));
  }
  return static_cast<std::int32_t>(clusters);
}

Centers best_start(Dataset& data, std::int32_t k, const MiniBatchOptions& options) {
  Starts starts = seeded_starts(data, k, {options.init, options.seed, options.n_init});
  if (starts.size() == 1) return std::move(starts.front());
  std::vector<double> inertias;
  for (const Centers& start : starts)
    inertias.push_back(Batch(data, start).finish(Batch::Next::nothing)[0]);
  return std::move(starts[std::ranges::min_element(inertias) - inertias.begin()]);
}

MiniBatchState first_state(Dataset& data, std::int32_t k, const MiniBatchOptions& options) {
  if (options.centers.given()) {
    return averages_at(data.as_start(data.read_centers(options.centers)), data.cols());
  }
  data.check_enough_rows("k", k);
  const std::int64_t size = options.init_size > 0 ? std::max<std::int64_t>(options.init_size, k)
                                                  : usual_sample(data.rows(), k);
  if (size >= data.rows()) return averages_at(best_start(data, k, options), data.cols());

  data.monitor().report({Stage::seeding, 0, k});
  Sample sample = draw_sample(data, key_for(options, Draw::sample), size);
  SampleQueue rows(data, 2.0 * k * options.n_init);
  rows.fill({&sample, 1});
  Centers centers = best_start(rows.next(), k, options);
  data.monitor().report({Stage::seeding, k, k});
  return averages_at(std::move(centers), data.cols());
}

/// Advances the averages, a batch at a time.
class Stepper {
 public:
  /// A pass has `batches` batches, and `steps` are planned. `weight_unit` is as for a Pass.
  struct Plan {
    std::int64_t batches;
    std::int64_t steps;
    double weight_unit;
  };

  Stepper(Dataset& data, const MiniBatchOptions& options, const Plan& plan, MiniBatchState& state)
      : data_(data), options_(options), plan_(plan), state_(state), first_step_(state.steps) {}

  /// Calls step(rows) for up to `steps` batches from the start of a pass. Returns false if that
  /// does.
  template <class Step>
  bool take(std::int64_t steps, Step step) {
    std::optional<Pass> pass;
    bool go_on = true;
    for (std::int64_t taken = 0; taken < steps && go_on; ++taken) {
      report(state_.steps - first_step_);
      if (taken % plan_.batches == 0) {
        pass.emplace(data_, static_cast<int>(state_.weights.size()),
                     key_for(options_, Draw::pass, state_.steps), plan_.batches,
                     std::min(plan_.batches, steps - taken), plan_.weight_unit);
      }
      go_on = step(pass->next());
    }
    return go_on;
  }

  /// Judges the clusters after every `period` rows.
  void revive_if_due(const BatchFigures& batch, std::int64_t period) {
    if (state_.rows % period >= batch.rows) return;
    revive(data_, state_, batch, options_.reassignment_ratio,
           key_for(options_, Draw::revival, state_.steps));
  }

  void finish() { report(plan_.steps); }

  [[nodiscard]] std::int32_t passes() const {
    return static_cast<std::int32_t>(divide_up(state_.steps - first_step_, plan_.batches));
  }

 private:
  void report(std::int64_t done) {
    data_.monitor().report({Stage::iterating, done, plan_.steps, passes()});
  }

  Dataset& data_;
  const MiniBatchOptions& options_;
  Plan plan_;
  MiniBatchState& state_;
  std::int64_t first_step_;
};

/// Centers with the averages behind them, whose weights are those of the backend.
struct Outcome {
  Centers centers;
  MiniBatchState state;
  Status status;
  Evidence seen;
};

Outcome search_and_close(Dataset& data, std::int32_t k, const Schedule& plan,
                         const MiniBatchOptions& options) {
  MiniBatchState state = first_state(data, k, options);
  Stepper stepper(data, options, {plan.batches, plan.searching + plan.closing, 1}, state);
  if (data.rows() < few_rows_per_cluster * k) {
    // A center would jump from its seed to one or two other rows, and starve there.
    absorb(state, BatchRows{data, 1}.measure(centers_of(data, state)), 0);
    state.rows = state.steps = 0;
  }
  Evidence seen{std::vector<Scatter>(k)};
  Plateau plateau(plan.usual_closing, options.max_no_improvement);
  const bool full_length = stepper.take(plan.searching, [&](const BatchRows& rows) {
    const BatchFigures batch = rows.measure(centers_of(data, state));
    seen.note(batch);
    const double shift = absorb(state, batch, forgetting);
    stepper.revive_if_due(batch, revival_period(k));
    const bool flat = plateau.reached(batch.inertia / batch.weight);
    const bool settled = options.tol > 0 && shift <= options.tol;
    return !settled && !(flat && state.steps >= plan.usual_searching);
  });

  MiniBatchState totals = averages_at(state.means, data.cols());
  const std::int64_t steps =
      full_length ? plan.closing : std::min(plan.closing, plan.usual_closing);
  stepper.take(steps, [&](const BatchRows& rows) {
    const BatchFigures batch = rows.measure(centers_of(data, state));
    absorb(state, batch, forgetting);
    absorb(totals, batch, 0);
    seen.note(batch);
    batch.add_to(seen.clusters);
    return true;
  });
  stepper.finish();
  totals.rows = state.rows;
  totals.steps = state.steps;
  Centers centers = centers_of(data, totals);
  seen.misplaced =
      options.reassignment_ratio > 0 && has_misplaced_centers(data, centers, seen.clusters);
  return {std::move(centers),
          std::move(totals),
          {full_length ? State::max_iter : State::tolerance, stepper.passes()},
          std::move(seen)};
}

/// Puts the averages at the centers of a Lloyd run.
void adopt(Outcome& outcome, Solution solution) {
  MiniBatchState& state = outcome.state;
  state.means = solution.centers;
  state.weights.clear();
  state.spreads.clear();
  for (const Scatter& cluster : solution.clusters) {
    state.weights.push_back(cluster.weight);
    state.spreads.push_back(spread_of(cluster));
  }
  state.drifts.assign(solution.k(), 0);
  outcome.centers = std::move(solution.centers);
  outcome.seen = {std::move(solution.clusters)};
}

/// For a batch that holds every row, where the full method costs no more.
Outcome run_lloyd(Dataset& data, std::int32_t k, const MiniBatchOptions& options) {
  const StopRule rule{options.tol, options.max_iter > 0 ? options.max_iter : usual_iterations};
  const bool given = options.centers.given();
  const Starts starts = given
                            ? Starts{data.as_start(data.read_centers(options.centers))}
                            : seeded_starts(data, k, {options.init, options.seed, options.n_init});
  std::vector<Solution> solutions = solve(data, {&k, 1}, starts, rule);
  if (!given) {
    const Solution& plain = solutions.front();
    if (data.rows() <= refined_rows ||
        (options.reassignment_ratio > 0 &&
         has_misplaced_centers(data, plain.centers, plain.clusters))) {
      refine(data, solutions, rule, options.seed, Effort::brief);
    }
    number_canonically(solutions.front());
  }

  Outcome outcome;
  outcome.status = solutions.front().status;
  outcome.state.steps = outcome.status.iterations;
  outcome.state.rows = outcome.state.steps * data.rows();
  adopt(outcome, std::move(solutions.front()));
  return outcome;
}

/// The exact figures of some centers, and if the options ask for them, the labels.
class Labeler {
 public:
  Labeler(Dataset& data, const MiniBatchOptions& options)
      : data_(data), wanted_(options.compute_labels) {
    if (wanted_) labels_ = data.result<std::int32_t>(data.points().rows);
  }

  Solution measure(const Centers& centers, Status status) {
    Batch batch(data_, centers);
    return measure(batch, centers, status);
  }

  /// `batch` has just been started with `centers`, and is left finished.
  Solution measure(Batch& batch, const Centers& centers, Status status) {
    data_.monitor().report({Stage::labeling});
    Solution solution{centers, batch.finish().front(), status, {}};
    Clustering labeling(batch, 0);
    if (wanted_ && all_rows()) {
      batch.write_labels(0, labels_.data());
      if (!batch.keeps_labels()) labeling = Labeling{labels_.data(), 1, labels_.space()};
    }
    solution.clusters.resize(centers.size() / data_.cols());
    const auto counts = count_clusters(data_, {&labeling, 1});
    for (const auto [label, rows] : counts.front()) solution.clusters[label].rows = rows;
    return solution;
  }

  /// For the solution that was measured last.
  template <class Real>
  Fit<Real> result(const Solution& solution) && {
    // Rows of weight 0 have taken no part so far.
    if (wanted_ && !all_rows()) label_rows(data_, solution.centers, labels_.data());
    return {to_model<Real>(data_, solution), std::move(labels_)};
  }

 private:
  [[nodiscard]] bool all_rows() const { return data_.rows() == data_.input_rows(); }

  Dataset& data_;
  bool wanted_;
  Buffer<std::int32_t> labels_;
};

std::size_t label_bytes(const MiniBatchOptions& options) {
  return options.compute_labels ? sizeof(std::int32_t) : 0;
}

bool needs_refill(const Solution& solution) {
  return solution.inertia > 0 &&
         std::ranges::any_of(solution.clusters, [](const Scatter& own) { return own.rows == 0; });
}

/// Labels the rows, which shows what the batches could not: far rows that have no center, and
/// centers that have no rows. One iteration of Lloyd's ends the repair of either.
Solution label_and_repair(Dataset& data, Labeler& labeler, Outcome& outcome, bool batched,
                          const MiniBatchOptions& options) {
  const bool may_move = options.reassignment_ratio > 0 && (batched || !options.centers.given());
  for (int repairs = 0;; ++repairs) {
    auto batch = std::make_unique<Batch>(data, outcome.centers);
    Solution solution = labeler.measure(*batch, outcome.centers, outcome.status);
    std::vector<Centers> starts;
    if (may_move && repairs < most_repairs) {
      auto refitted = refit_if_poor(data, batch, solution, outcome.seen, options);
      if (refitted) starts.push_back(std::move(*refitted));
    }
    batch.reset();
    const bool refills = batched && repairs == 0 && needs_refill(solution);
    if (refills) starts.push_back(outcome.centers);
    if (starts.empty()) return solution;

    std::vector<Solution> repaired = descend(data, std::move(starts), {0, 1});
    Solution& best = *std::ranges::min_element(repaired, {}, &Solution::inertia);
    if (!refills && best.inertia >= solution.inertia) return solution;
    if (!batched) number_canonically(best);
    adopt(outcome, std::move(best));
  }
}

template <class Real>
MiniBatchFit<Real> run_fit(const AnyMatrix& points, const MiniBatchOptions& options,
                           const Device& device) {
  const std::int32_t k = checked_k(options.k, options.centers);
  check_options(options);
  Dataset data(points, options, device, {4.0 * k, k, label_bytes(options)});
  check_alike(data, k, options);
  data.weigh(options.weights);
  data.check_enough_rows("k", k);

  const Schedule plan = plan_schedule(data.rows(), k, data.has_equal_weights(), options);
  Outcome outcome =
      plan.batches > 1 ? search_and_close(data, k, plan, options) : run_lloyd(data, k, options);
  Labeler labeler(data, options);
  Solution solution = label_and_repair(data, labeler, outcome, plan.batches > 1, options);
  // Passes may have been cut off, but `partial_fit` goes on from all rows.
  for (std::int32_t cluster = 0; cluster < k && data.has_equal_weights(); ++cluster) {
    outcome.state.weights[cluster] = static_cast<double>(solution.clusters[cluster].rows);
  }
  std::vector<double>& weights = outcome.state.weights;
  for (double& weight : weights) weight *= data.in_callers_weights(1);
  check_total_weight(std::accumulate(weights.begin(), weights.end(), 0.0));
  return {std::move(labeler).result<Real>(solution), std::move(outcome.state)};
}

/// Returns the new state with the result, since other ranks may yet fail.
template <class Real>
MiniBatchFit<Real> run_chunk(const MiniBatchState& before, const AnyMatrix& points,
                             const MiniBatchOptions& options, const Device& device) {
  const bool started = before != MiniBatchState{};
  const std::int32_t k = started ? checked_state(before, options.k, points.cols)
                                 : checked_k(options.k, options.centers);
  check_options(options);
  Dataset data(points, options, device, {2.0 * k, k, label_bytes(options)});
  check_alike(data, k, options);
  if (data.ranks().communicator() != nullptr) {
    data.ranks().check_same({{"state", before.means},
                             {"state", before.weights},
                             {"state", before.spreads},
                             {"state", before.drifts},
                             {"state", before.rows},
                             {"state", before.steps}});
  }
  data.weigh(options.weights);

  MiniBatchState state = started ? before : first_state(data, k, options);
  const std::int64_t batches = chunk_batches(data.rows(), k, options);
  state.drifts.resize(k);
  Stepper stepper(data, options, {batches, batches, data.in_callers_weights(1)}, state);
  stepper.take(batches, [&](const BatchRows& rows) {
    const auto [batch, steady] = take_from_stream(state, rows, options.reassignment_ratio > 0,
                                                  key_for(options, Draw::seeds, state.steps));
    if (steady) stepper.revive_if_due(batch, stream_revival_period(k, state.rows, batch.rows));
    return true;
  });
  stepper.finish();

  const Centers centers = centers_of(data, state);
  const Status status{State::max_iter, 1};
  Labeler labeler(data, options);
  Solution solution{centers, 0, status, {}};
  if (options.compute_labels) solution = labeler.measure(centers, status);
  Fit<Real> fit = std::move(labeler).result<Real>(solution);
  fit.k = k;
  if (!options.compute_labels) fit.inertia = std::numeric_limits<double>::quiet_NaN();
  return {std::move(fit), std::move(state)};
}

}  // namespace
}  // namespace core

template <class Real>
MiniBatchFit<Real> detail::minibatch_fit(const AnyMatrix& points, const MiniBatchOptions& options,
                                         const Device& device) {
  return core::together(device, [&] { return core::run_fit<Real>(points, options, device); });
}

template <class Real>
Fit<Real> detail::partial_fit(MiniBatchState& state, const AnyMatrix& points,
                              const MiniBatchOptions& options, const Device& device) {
  MiniBatchFit<Real> result =
      core::together(device, [&] { return core::run_chunk<Real>(state, points, options, device); });
  state = std::move(result.state);
  return static_cast<Fit<Real>&&>(result);
}

template MiniBatchFit<float> detail::minibatch_fit(const AnyMatrix&, const MiniBatchOptions&,
                                                   const Device&);
template MiniBatchFit<double> detail::minibatch_fit(const AnyMatrix&, const MiniBatchOptions&,
                                                    const Device&);
template Fit<float> detail::partial_fit(MiniBatchState&, const AnyMatrix&, const MiniBatchOptions&,
                                        const Device&);
template Fit<double> detail::partial_fit(MiniBatchState&, const AnyMatrix&, const MiniBatchOptions&,
                                         const Device&);

}  // namespace warpmeans
