// One round of greedy k-means++ on the CPU. kernels/common/seed/seed_round.hpp defines a round.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "backends/backend.hpp"
#include "backends/cpu/context.hpp"
#include "kernels/cpu/stage.hpp"

namespace warpmeans::cpu {

/// The rows that a round has drawn, ascending, with their squared distances to the nearest seed.
struct Pool {
  std::vector<std::int32_t> rows;
  std::vector<double> distances;
};

/// Draws a pool from blocks of rows that several workers offer in any order.
class PoolDraw {
 public:
  static constexpr int most_rows = 4096;

  PoolDraw(const Rows& rows, const SeedRound& round, int workers)
      : rows_(rows), round_(round), drawn_(workers) {}

  void offer(std::int64_t first, std::span<const double> distances, int worker);

  [[nodiscard]] Pool pool() const;

 private:
  const Rows& rows_;
  const SeedRound& round_;
  std::vector<std::vector<std::pair<std::int32_t, double>>> drawn_;
};

core::RowList run_seed_round(const Context& context, const ScreenScaling& scaling,
                             const SeedRound& round, Pool pool);

}  // namespace warpmeans::cpu
