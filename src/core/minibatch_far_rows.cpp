#include "core/minibatch_far_rows.hpp"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "core/coreset.hpp"
#include "core/far_rows.hpp"
#include "core/minibatch_schedule.hpp"
#include "core/refine.hpp"

namespace warpmeans::core {
namespace {

/// The share of the inertia that is worth a second fit.
constexpr double worthwhile_share = 0.03;

/// Whether the rows that were seen have far ones among them, or fail to explain the exact inertia.
bool suspects_far_rows(const Dataset& data, const Solution& rough, std::span<const Scatter> seen) {
  double inertia = 0;
  double rows = 0;
  for (const Scatter& cluster : seen) {
    inertia += cluster.squares;
    rows += static_cast<double>(cluster.rows);
  }
  const double expected = inertia * (static_cast<double>(data.rows()) / rows);
  return rough.inertia * (1 - worthwhile_share) > expected ||
         may_have_far_rows(seen, worthwhile_share);
}

}  // namespace

std::optional<Centers> refit_for_far_rows(Dataset& data, std::unique_ptr<Batch>& batch,
                                          Solution rough, const Evidence& seen,
                                          const MiniBatchOptions& options) {
  const std::int32_t k = rough.k();
  if (k == 1 || !(seen.jolted || suspects_far_rows(data, rough, seen.clusters))) return {};
  measure_clusters(data, *batch, {{0, &rough}});
  std::optional<Centers> seated = seat_far_rows(data, *batch, rough, worthwhile_share);
  if (!seated && !seen.jolted) return {};
  batch.reset();

  const std::uint64_t key = derive_key(options.seed, Purpose::search);
  const StopRule rule{1e-3, usual_iterations};
  constexpr std::int64_t least_size = 8192;
  const std::int64_t size = std::max(least_size, 64 * std::int64_t{k});
  const Sample coreset = draw_coreset(data, rough, key, size);
  std::vector<Solution> found;
  GatheredRows(data, {&coreset, 1}).open(0, lloyd_visits({&k, 1}, 2, rule), [&](Dataset& rows) {
    if (rows.rows() < k) return;
    // Seating serves a few far rows. A heavy tail needs many centers moved, as new seeds do at
    // once.
    Starts starts{std::move(seated).value_or(rough.centers)};
    if (!options.centers.given()) {
      starts.push_back(seeded_starts(rows, k, {Init::kmeans_plusplus, key, 1}).front());
    }
    found = solve(rows, {&k, 1}, starts, rule);
    refine(rows, found, rule, key, size > least_size ? Effort::brief : Effort::full);
  });
  if (found.empty()) return {};
  return std::move(found.front().centers);
}

}  // namespace warpmeans::core
