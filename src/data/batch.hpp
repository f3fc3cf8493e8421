// Models that share each pass over a dataset: the restarts of a fit, or the values of k in a sweep.
//
// In a Lloyd step, each block's Assigner labels its rows and moves them between the Updater's exact
// sums, the ranks add up their sums, and every rank makes the same update. Assigners that last keep
// their labels and bounds, so only rows that move are summed. Streamed rows that have no memory for
// that are labeled and summed afresh in each pass.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "data/dataset.hpp"

namespace warpmeans::core {

/// How many of the leading models, at least one, fit in one batch.
std::size_t batch_size(Dataset& data, std::span<const std::int32_t> ks);

/// A dataset has at most one batch at a time. All models start out running.
class Batch {
 public:
  /// What follows `finish`. After `nothing`, no other function may be called.
  enum class Next : std::uint8_t { anything, seeding, nothing };

  Batch(Dataset& data, std::span<const Centers> starts);
  Batch(Dataset& data, const Centers& start) : Batch(data, std::span(&start, 1)) {}

  /// One iteration of each running model. Returns the statuses, which may lag as in an Updater.
  std::vector<Status> step(const StopRule& rule);

  /// Moves rows[i] to clusters[i], for a model that needs a refill.
  void refill(int model, RowList rows, std::span<const std::int32_t> clusters);

  /// Labels every row for every model's current centers, and returns their inertias. No step
  /// follows.
  std::vector<double> finish(Next next = Next::anything);

  /// Rows in each cluster. For a model that needs a refill, or after `finish` if the batch stepped.
  std::vector<std::int64_t> sizes(int model);

  /// Copies a model's centers to the host.
  Centers centers(int model) { return models_->centers(model); }

  // As for an Assigner, over all rows. These and the functions below come after `finish`, except
  // that `farthest_rows` also serves a model that needs a refill.
  RowList farthest_rows(int model, std::int64_t count);
  RowList draw_pool(int model, const SeedRound& round);
  std::vector<RowList> extend_seeds(std::span<const SeedRound> rounds);

  /// Copies this rank's labels to where the input lives, if every row is in use.
  void write_labels(int model, std::int32_t* labels);

  /// Whether labels are at hand. If not, each use of them costs a pass.
  [[nodiscard]] bool keeps_labels() const { return !assigners_.empty(); }

  using Use = std::function<void(const Extent&, Block&, Assigner&)>;

  /// Calls `use` for each block, with an assigner that has labeled it for at least `models`.
  void for_each_labeled(std::span<const int> models, const Use& use);

  [[nodiscard]] int k(int model) const { return ks_[model]; }

 private:
  struct Refill {
    int model;
    RowList rows;
    std::vector<std::int32_t> clusters;

    void apply(const Extent& extent, Assigner& assigner) const;
  };

  [[nodiscard]] std::size_t bytes_for(std::int64_t rows) const;
  void plan_assigners(bool iterating);
  void for_each_assigner(Updater* sums, const Use& use,
                         const std::function<bool(const Extent&)>& wanted = {});
  void sum_over_ranks();
  std::vector<RowList> draw_pools(std::span<const SeedRound> rounds);
  RowList run_round_on_copy(int model, const RowList& pool, SeedRound round);

  Dataset& data_;
  std::vector<int> ks_;
  /// 0, 1, 2 and so on: every model.
  std::vector<int> all_;
  std::unique_ptr<ModelSet> models_;
  std::unique_ptr<Updater> updater_;
  /// One for each block, if they are kept between passes.
  std::vector<std::unique_ptr<Assigner>> assigners_;
  /// The memory that was free before the models were placed.
  std::size_t available_ = 0;
  /// For all blocks together.
  std::size_t bound_bytes_ = SIZE_MAX;
  bool kept_after_finish_ = true;
  /// Where no labels are kept, the next pass has to repeat these.
  std::vector<Refill> refills_;
};

}  // namespace warpmeans::core
