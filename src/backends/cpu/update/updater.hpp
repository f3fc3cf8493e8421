#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backends/cpu/model_set.hpp"
#include "backends/cpu/scratch.hpp"
#include "backends/cpu/update/cluster_sums.hpp"

namespace warpmeans::cpu {

class Updater final : public core::Updater {
 public:
  Updater(core::Executor& executor, const core::RowFormat& format, std::span<Model> models,
          std::int64_t rows);

  void clear() override;
  void carry() override;
  std::span<std::int64_t> share() override;
  void update(const StopRule& rule) override;
  std::vector<Status> statuses(bool may_lag) override;
  void mark_refilled(int model) override { models_[model].status.state = State::refilled; }
  std::vector<std::int64_t> sizes(int model) override { return sums_[model].sizes(); }

  [[nodiscard]] const ClusterSums& sums(std::size_t model) const { return sums_[model]; }

  /// The most workers that may add to the sums at once.
  [[nodiscard]] int workers() const { return workers_; }

 private:
  [[nodiscard]] int workers_for(double operations) const;
  [[nodiscard]] const std::int64_t* shared_slab(int model, int cluster) const;
  [[nodiscard]] bool has_empty_cluster(int model) const;
  void move_centers(std::span<const int> due);
  bool all_settled(Model& model, const StopRule& rule);

  core::Executor& executor_;
  CenterFormat format_;
  SumTable table_;
  std::span<Model> models_;
  int workers_;
  std::vector<ClusterSums> sums_;
  /// One center for each worker.
  PlainScratch means_;
  /// The sums of all ranks, once they are shared, and where each model's slabs start.
  Buffer<std::int64_t> shared_;
  std::vector<std::int64_t> first_words_{0};
};

}  // namespace warpmeans::cpu
