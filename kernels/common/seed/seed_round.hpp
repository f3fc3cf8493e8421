// One round of greedy k-means++ (Arthur and Vassilvitskii), which adds many seeds for one pass over
// the data. The pool is an oversample, as in k-means||. All backends share these rules.
//
// The round works on a pool of rows, each drawn with a probability that follows its share of the
// potential (weight * squared distance to the nearest seed) and counted with the inverse of that
// probability. Small inputs are pooled whole. Each step then draws candidates from the pool by
// current potential and adopts the one that removes the most. Potential is counted in integer
// points, so that sums are the same in any order. src/backends/reference/seed.cpp spells the round
// out.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/common/portable.hpp"
#include "kernels/common/random.hpp"

namespace warpmeans {

/// What the whole potential is worth when a round starts.
inline constexpr double round_points = 0x1p40;

/// The most candidates that a step can weigh.
inline constexpr int max_seed_trials = 1 << 10;

struct SeedRound {
  std::uint64_t pool_key;
  std::uint64_t candidate_key;
  /// Inertia of the seeds so far. Positive.
  double potential;
  /// Rows with at least this potential are always pooled.
  double certain;
  /// The pool holds the first `capacity` rows that are drawn, in row order.
  std::int32_t capacity;
  std::int32_t trials;
  std::int64_t min_points;
  std::int32_t max_steps;
  /// The rows at hand are a copy of the pool, which was drawn from rows held elsewhere.
  bool drawn = false;

  [[nodiscard]] WM_SHARED bool pools(std::int64_t row, double weight, double distance) const {
    const double lot = random_uniform(pool_key, static_cast<std::uint64_t>(row));
    return drawn || lot * certain < weight * distance;
  }

  /// Points per unit of squared distance for a row that stands for itself alone. A candidate's
  /// own row is scored at this rate: given that it is a candidate, it was certain to be pooled.
  [[nodiscard]] WM_SHARED double own_rate(double weight) const {
    const double rate = weight / potential * round_points;
    return rate < 1e290 ? rate : 1e290;
  }

  /// The same for a pooled row, given its distance at the start of the round.
  [[nodiscard]] WM_SHARED double rate(double weight, double distance) const {
    const double share = weight * distance;
    return own_rate(share < certain ? weight * (certain / share) : weight);
  }

  /// Whether the round ends before `step`, with `total` points left in the pool.
  [[nodiscard]] WM_SHARED bool ends(int step, std::int64_t total) const {
    return step >= max_steps || total < (step == 0 ? 1 : min_points);
  }

  /// A candidate is the first pooled row at which the running sum of points exceeds this.
  [[nodiscard]] WM_SHARED std::int64_t target(int step, int trial, std::int64_t total) const {
    const double share = random_uniform(random_bits(candidate_key, step), trial);
    return static_cast<std::int64_t>(share * static_cast<double>(total));
  }
};

WM_SHARED std::int64_t points_of(double rate, double distance) {
  return static_cast<std::int64_t>(ceil(rate * distance));
}

/// What a pooled row at `current` from its seed gains from a candidate at `offered`.
WM_SHARED std::int64_t gain_of(double rate, double current, double offered) {
  return offered < current ? points_of(rate, current - offered) : 0;
}

}  // namespace warpmeans
