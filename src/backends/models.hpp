// Lloyd's algorithm in three parts: a ModelSet holds centers, an Assigner labels a block of rows by
// them, and an Updater moves them to the means of their rows. src/data/batch.cpp runs the three.
// The reference backend defines each result, and the others must match it bit for bit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "backends/rows.hpp"
#include "kernels/common/seed/seed_round.hpp"
#include "kernels/common/update/stop_rule.hpp"

namespace warpmeans::core {

/// Holds the exact sums of a ModelSet's clusters, to which the assigners of all blocks add.
class Updater {
 public:
  virtual ~Updater() = default;

  /// Empties the sums, before a pass that adds every row afresh.
  virtual void clear() = 0;

  /// Applies `carry_limbs` to the sums, so that they can take another block of rows.
  virtual void carry() = 0;

  /// Copies the sums to the slabs of a SumTable in the executor's memory, to be summed over the
  /// ranks in place. From then on `update` reads those slabs. Does not wait.
  virtual std::span<std::int64_t> share() = 0;

  /// For each model that is running or refilled: moves the centers to their means and advances
  /// the status. A running model with an empty cluster becomes needs_refill instead.
  virtual void update(const StopRule& rule) = 0;

  /// Each model's status. If it `may_lag`, it can be a few steps old, so that a card need not wait
  /// for the host; but it never dates from before the model's last refill.
  virtual std::vector<Status> statuses(bool may_lag) = 0;

  virtual void mark_refilled(int model) = 0;

  /// The rows that this rank has added to each cluster.
  virtual std::vector<std::int64_t> sizes(int model) = 0;
};

/// The centers and statuses of many models, where the work runs. All start out running.
class ModelSet {
 public:
  virtual ~ModelSet() = default;

  /// For the `rows` rows that this rank holds.
  virtual std::unique_ptr<Updater> updater(std::int64_t rows) = 0;

  /// Copies one model's centers to the host.
  virtual Centers centers(int model) = 0;
};

struct AssignerPlan {
  /// If given, each row that changes its label moves between these sums.
  Updater* sums = nullptr;
  /// The assigner labels its rows once, so no bound or copy can repay itself. Otherwise a pass
  /// comes between any two moves of the centers.
  bool single_pass = false;
  /// The most that it may keep in optional bounds.
  std::size_t bound_bytes = SIZE_MAX;
};

/// Labels one block for every model of a ModelSet, in shared passes. It owns the labels, the
/// screens and the bounds.
class Assigner {
 public:
  virtual ~Assigner() = default;

  /// Labels every row for the running models, and in a single pass for the refilled ones too.
  virtual void assign() = 0;

  /// Labels every row for at least these models, whatever their status. No iteration follows.
  virtual void label(std::span<const int> models) = 0;

  /// Frees what only a pass needs, while other blocks take their turns.
  virtual void unload() {}

  // The rest use the labels as they stand.

  /// In the assigner's own memory.
  virtual Labeling labeling(int model) = 0;

  /// For each model, the exact sum of the rounded products weight * distance.
  virtual std::vector<ExactSum> inertias(bool seeding_follows) = 0;

  /// Up to `count` rows at a positive distance from their center, farthest first, ties to the
  /// lowest row.
  virtual RowList farthest_rows(int model, std::int64_t count) = 0;

  /// Moves rows[i] to clusters[i], in labels and sums, for a model that is marked refilled.
  virtual void refill(int model, std::span<const std::int64_t> rows,
                      std::span<const std::int32_t> clusters) = 0;

  /// The rows that a round of k-means++ pools, ascending.
  virtual RowList draw_pool(int model, const SeedRound& round) = 0;

  /// Runs rounds[m] for each model m, whose centers are its seeds so far, and returns the rows
  /// adopted, in order. A round of no steps is skipped.
  virtual std::vector<RowList> extend_seeds(std::span<const SeedRound> rounds) = 0;
};

}  // namespace warpmeans::core
