#include "algorithms/seeding/seeding.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "kernels/common/random.hpp"
#include "runtime/checks.hpp"

namespace warpmeans {
namespace core {
namespace {

/// A restart's seeds so far.
struct Seeds {
  std::uint64_t key;
  RowList rows;

  [[nodiscard]] std::int32_t count() const { return static_cast<std::int32_t>(rows.size()); }
};

RowList draw_by_weight(Dataset& data, std::uint64_t restart_key, std::int64_t count) {
  const std::uint64_t key = derive_key(restart_key, Purpose::first_rows);
  return data.has_equal_weights() ? sample_rows(key, data.rows(), count)
                                  : draw_rows(data, key, count);
}

/// Only `max_steps` may depend on k, or fewer seeds would not be a prefix of more.
SeedRound plan_round(std::uint64_t key, std::int32_t seeds, double potential, std::int64_t rows,
                     std::int32_t k, std::int32_t trials) {
  // The pool judges candidates only while it has several rows per seed and a fair part of its
  // potential left. A whole input is limited just by the resolution of integer points.
  const std::int32_t pool = std::max(4096, 32 * seeds);
  const bool whole = rows <= pool;
  const std::int32_t last = whole ? k : std::min(k, pool / 8);
  return {
      .pool_key = derive_key(key, Purpose::pool, seeds),
      .candidate_key = derive_key(key, Purpose::candidates, seeds),
      .potential = potential,
      .certain = whole ? 0 : potential / pool,
      .capacity = static_cast<std::int32_t>(std::min<std::int64_t>(rows, pool + pool / 4)),
      .trials = trials,
      .min_points = static_cast<std::int64_t>(round_points * (whole ? 0x1p-16 : 0x1p-3)),
      .max_steps = potential > 0 ? last - seeds : 0,
  };
}

/// One pass over the data and one round for each of `group`.
void extend(Dataset& data, std::span<Seeds* const> group, std::int32_t k, std::int32_t trials) {
  std::vector<Centers> models;
  for (const Seeds* seeds : group) models.push_back(read_rows(data, seeds->rows));
  Batch batch(data, models);
  models.clear();
  const std::vector<double> potentials = batch.finish(Batch::Next::seeding);

  std::vector<SeedRound> rounds;
  for (std::size_t i = 0; i < group.size(); ++i) {
    check_inertia(potentials[i]);
    rounds.push_back(
        plan_round(group[i]->key, group[i]->count(), potentials[i], data.rows(), k, trials));
  }
  const std::vector<RowList> adopted = batch.extend_seeds(rounds);
  for (std::size_t i = 0; i < group.size(); ++i) {
    RowList& rows = group[i]->rows;
    rows.insert(rows.end(), adopted[i].begin(), adopted[i].end());
    // Every row sits on a seed. Repeated seeds lose each tie, so their clusters stay empty.
    if (adopted[i].empty()) rows.resize(k, rows.front());
  }
}

}  // namespace

std::uint64_t derive_key(std::uint64_t key, Purpose purpose, std::uint64_t index) {
  return random_bits(random_bits(key, static_cast<std::uint64_t>(purpose)), index);
}

std::vector<RowList> choose_seeds(Dataset& data, std::int32_t k, const SeedPlan& plan) {
  std::vector<Seeds> restarts;
  for (std::int32_t restart = 0; restart < plan.restarts; ++restart) {
    const std::uint64_t key = derive_key(plan.seed, Purpose::restart, restart);
    restarts.push_back({key, draw_by_weight(data, key, plan.init == Init::random_rows ? k : 1)});
  }
  for (;;) {
    std::vector<Seeds*> pending;
    std::int64_t chosen = 0;
    for (Seeds& seeds : restarts) {
      chosen += seeds.count();
      if (seeds.count() < k) pending.push_back(&seeds);
    }
    data.monitor().report({Stage::seeding, chosen, std::int64_t{k} * plan.restarts});
    if (pending.empty()) break;
    const std::size_t size = batch_size(data, std::vector(pending.size(), k));
    extend(data, std::span(pending).first(size), k, plan.trials);
  }
  std::vector<RowList> result;
  result.reserve(restarts.size());
  for (Seeds& seeds : restarts) result.push_back(std::move(seeds.rows));
  return result;
}

Centers extend_centers(Dataset& data, Centers centers, std::int32_t k, std::uint64_t key) {
  constexpr std::int32_t trials = 2;
  for (;;) {
    const auto seeds = static_cast<std::int32_t>(centers.size() / data.cols());
    if (seeds >= k) return centers;
    Batch batch(data, centers);
    const double potential = batch.finish(Batch::Next::seeding).front();
    check_inertia(potential);
    const SeedRound round = plan_round(key, seeds, potential, data.rows(), k, trials);
    const RowList adopted = batch.extend_seeds({&round, 1}).front();
    if (adopted.empty()) return centers;
    const Centers added = data.as_start(read_rows(data, adopted));
    centers.insert(centers.end(), added.begin(), added.end());
  }
}

}  // namespace core

std::vector<std::int64_t> kmeans_plusplus(const AnyMatrix& points, const SeedOptions& options,
                                          const Device& device) {
  return core::together(device, [&] {
    core::check_range("k", options.k, 1, core::max_k);
    core::check_range("trials", options.trials, 1, max_seed_trials);
    core::check_clustering_metric(options.metric);
    core::Dataset data(points, options, device, {2.0 * options.k, options.k});
    data.ranks().check_same({{"k", options.k}, {"seed", options.seed}, {"trials", options.trials}});
    data.weigh(options.weights);
    data.check_enough_rows("k", options.k);
    const core::SeedPlan plan{Init::kmeans_plusplus, options.seed, 1, options.trials};
    return core::locate(data, core::choose_seeds(data, options.k, plan).front());
  });
}

}  // namespace warpmeans
