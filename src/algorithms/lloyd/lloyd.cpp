#include "algorithms/lloyd/lloyd.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace warpmeans::core {
namespace {

/// Gives each empty cluster one of the rows that lie farthest from their centers. If too few rows
/// lie off their centers, there are fewer distinct rows than clusters and the rest stay empty.
void refill_empty_clusters(Batch& batch, int model) {
  const std::vector<std::int64_t> sizes = batch.sizes(model);
  std::vector<std::int32_t> empty;
  for (std::int32_t cluster = 0; cluster < std::ssize(sizes); ++cluster) {
    if (sizes[cluster] == 0) empty.push_back(cluster);
  }
  const RowList rows = batch.farthest_rows(model, std::ssize(empty));
  batch.refill(model, rows, std::span(empty).first(rows.size()));
}

}  // namespace

std::vector<Status> iterate(Batch& batch, const StopRule& rule,
                            const std::function<void(std::int64_t, std::int32_t)>& report) {
  report(0, 0);
  for (;;) {
    const std::vector<Status> statuses = batch.step(rule);
    std::int64_t stopped = 0;
    std::int32_t iterations = 0;
    for (int model = 0; model < std::ssize(statuses); ++model) {
      const Status status = statuses[model];
      if (status.state == State::needs_refill) refill_empty_clusters(batch, model);
      if (status.stopped()) ++stopped;
      iterations = std::max(iterations, status.iterations);
    }
    report(stopped, iterations);
    if (stopped == std::ssize(statuses)) return statuses;
  }
}

Starts seeded_starts(Dataset& data, std::int32_t k, const SeedPlan& plan) {
  Starts starts;
  for (const RowList& rows : choose_seeds(data, k, plan)) {
    starts.push_back(data.as_start(read_rows(data, rows)));
  }
  return starts;
}

std::vector<Solution> solve(Dataset& data, std::span<const std::int32_t> ks, const Starts& starts,
                            const StopRule& rule, std::optional<std::int32_t*> labels) {
  // Job j is restart j % restarts of ks[j / restarts].
  const std::size_t restarts = starts.size();
  std::vector<std::int32_t> job_ks;
  for (const std::int32_t k : ks) job_ks.insert(job_ks.end(), restarts, k);

  std::vector<Solution> best(ks.size());
  for (std::size_t first = 0; first < job_ks.size();) {
    const std::size_t size = batch_size(data, std::span(job_ks).subspan(first));
    std::vector<Centers> models;
    for (std::size_t job = first; job < first + size; ++job) {
      const auto start = starts[job % restarts].begin();
      models.emplace_back(start, start + std::int64_t{job_ks[job]} * data.cols());
    }
    Batch batch(data, models);
    models.clear();
    const std::vector<Status> statuses =
        iterate(batch, rule, [&](std::int64_t stopped, std::int32_t iterations) {
          const std::int64_t done = static_cast<std::int64_t>(first) + stopped;
          data.monitor().report({Stage::iterating, done, std::ssize(job_ks), iterations});
        });
    const std::vector<double> inertias = batch.finish();

    std::map<Solution*, int> winners;
    for (std::size_t model = 0; model < size; ++model) {
      Solution& solution = best[(first + model) / restarts];
      if ((first + model) % restarts == 0 || inertias[model] < solution.inertia) {
        solution.inertia = inertias[model];
        winners[&solution] = static_cast<int>(model);
      }
    }
    std::map<int, Solution*> by_model;
    for (const auto& [solution, model] : winners) {
      *solution = {batch.centers(model), inertias[model], statuses[model], {}};
      by_model[model] = solution;
      if (!labels) continue;
      for (const std::int64_t rows : batch.sizes(model)) solution->clusters.push_back({rows});
      batch.write_labels(model, *labels);
    }
    if (!labels) measure_clusters(data, batch, by_model);
    first += size;
  }
  return best;
}

std::vector<Solution> descend(Dataset& data, std::vector<Centers> starts, const StopRule& rule) {
  std::vector<std::int32_t> ks;
  ks.reserve(starts.size());
  for (const Centers& start : starts) {
    ks.push_back(static_cast<std::int32_t>(start.size() / data.cols()));
  }
  std::vector<Solution> solutions;
  solutions.reserve(starts.size());
  while (solutions.size() < starts.size()) {
    const std::size_t size = batch_size(data, std::span(ks).subspan(solutions.size()));
    const auto own = std::span(starts).subspan(solutions.size(), size);
    Batch batch(data, own);
    for (Centers& start : own) start = Centers();  // the batch has its copies
    const std::vector<Status> statuses =
        iterate(batch, rule, [&](auto... /*progress*/) { data.monitor().poll(); });
    const std::vector<double> inertias = batch.finish();
    std::map<int, Solution*> by_model;
    for (int model = 0; model < std::ssize(inertias); ++model) {
      solutions.push_back({batch.centers(model), inertias[model], statuses[model], {}});
      by_model[model] = &solutions.back();
    }
    measure_clusters(data, batch, by_model);
  }
  return solutions;
}

std::vector<Solution> descend(Dataset& data, std::span<const Centers> starts,
                              std::span<const Window> windows, const StopRule& rule) {
  std::vector<Solution> solutions;
  while (solutions.size() < starts.size()) {
    const Window& window = windows[solutions.size()];
    const auto k = static_cast<std::int32_t>(starts[solutions.size()].size() / window.cols);
    Dataset part(data, window, lloyd_visits({&k, 1}, 1, rule));
    std::vector<Centers> own;
    for (std::size_t i = solutions.size(); i < starts.size() && windows[i] == window; ++i) {
      own.push_back(part.as_start(starts[i]));
    }
    for (Solution& solution : descend(part, std::move(own), rule)) {
      solution.inertia = part.in_callers_weights(solution.inertia);
      solutions.push_back(std::move(solution));
    }
  }
  return solutions;
}

void measure_clusters(Dataset& data, Batch& batch, const std::map<int, Solution*>& by_model) {
  if (by_model.empty()) return;
  std::vector<Clustering> labelings;
  std::vector<Centers> centers;
  for (const auto& [model, solution] : by_model) {
    labelings.emplace_back(batch, model);
    centers.push_back(std::move(solution->centers));
  }
  auto clusters = scatter(data, labelings, centers);
  for (std::size_t i = 0; const auto& [model, solution] : by_model) {
    solution->centers = std::move(centers[i]);
    solution->clusters = std::move(clusters[i++]);
  }
}

double lloyd_visits(std::span<const std::int32_t> ks, std::int32_t restarts, const StopRule& rule) {
  constexpr std::int32_t typical_iterations = 30;
  return std::accumulate(ks.begin(), ks.end(), 0.0) * restarts *
         std::min(rule.max_iter, typical_iterations);
}

}  // namespace warpmeans::core
