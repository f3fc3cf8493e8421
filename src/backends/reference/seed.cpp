#include <algorithm>

#include "backends/reference/reference.hpp"
#include "kernels/common/distance.hpp"

namespace warpmeans::reference {
namespace {

struct Pooled {
  std::int64_t row;
  double rate;
  /// Squared distance to the nearest seed, those of this round included.
  double distance;
};

using Pool = std::vector<Pooled>;

std::int64_t total_points(const Pool& pool) {
  std::int64_t total = 0;
  for (const Pooled& entry : pool) total += points_of(entry.rate, entry.distance);
  return total;
}

std::int64_t row_at(const Pool& pool, std::int64_t target) {
  auto entry = pool.begin();
  while ((target -= points_of(entry->rate, entry->distance)) >= 0) ++entry;
  return entry->row;
}

std::int64_t gain(const Rows& rows, const SeedRound& round, const Pool& pool,
                  std::int64_t candidate) {
  std::int64_t total = 0;
  for (const Pooled& entry : pool) {
    const double rate =
        entry.row == candidate ? round.own_rate(rows.weight(candidate)) : entry.rate;
    total += gain_of(rate, entry.distance,
                     squared_distance(rows[entry.row], rows[candidate], rows.cols));
  }
  return total;
}

}  // namespace

core::RowList draw_pool(const Rows& rows, const SeedRound& round, const double* distances) {
  core::RowList pool;
  for (std::int64_t row = 0; row < rows.count && std::ssize(pool) < round.capacity; ++row) {
    if (round.pools(row, rows.weight(row), distances[row])) pool.push_back(row);
  }
  return pool;
}

core::RowList run_seed_round(const Context& context, const SeedRound& round,
                             const double* distances) {
  core::RowList adopted;
  if (round.max_steps == 0) return adopted;
  const Rows& rows = context.rows;
  Pool pool;
  for (const std::int64_t row : draw_pool(rows, round, distances)) {
    pool.push_back({row, round.rate(rows.weight(row), distances[row]), distances[row]});
  }
  for (int step = 0; step < round.max_steps; ++step) {
    context.monitor.poll();
    const std::int64_t total = total_points(pool);
    if (round.ends(step, total)) break;

    std::int64_t best = -1;
    std::int64_t best_gain = -1;
    for (int trial = 0; trial < round.trials; ++trial) {
      const std::int64_t candidate = row_at(pool, round.target(step, trial, total));
      const std::int64_t candidate_gain = gain(rows, round, pool, candidate);
      if (candidate_gain > best_gain) {
        best = candidate;
        best_gain = candidate_gain;
      }
    }
    adopted.push_back(best);
    for (Pooled& entry : pool) {
      entry.distance =
          std::min(entry.distance, squared_distance(rows[entry.row], rows[best], rows.cols));
    }
  }
  return adopted;
}

}  // namespace warpmeans::reference
