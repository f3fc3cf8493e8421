#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "backends/cuda/assign/labeler.cuh"
#include "backends/cuda/model_set.hpp"
#include "backends/cuda/platform/replay.hpp"
#include "backends/cuda/update/cluster_sums.cuh"
#include "backends/cuda/update/lagged_statuses.hpp"

namespace warpmeans::cuda {

/// An update is two kernels, `move_centers` and `advance_models`, and needs nothing from the host.
class Updater final : public core::Updater {
 public:
  Updater(const Context& context, const core::RowFormat& format, const ModelSet& models);

  static std::size_t model_bytes(const core::RowFormat& format, int k);

  void clear() override { sums_.clear(context_); }
  void carry() override;
  std::span<std::int64_t> share() override;
  void update(const StopRule& rule) override;
  std::vector<Status> statuses(bool may_lag) override {
    return may_lag ? statuses_.read() : statuses_.read_now();
  }
  void mark_refilled(int model) override;
  std::vector<std::int64_t> sizes(int model) override;

  [[nodiscard]] const ClusterSums& sums() const { return sums_; }

  /// By cluster: how far each center has moved in all, for Hamerly's bounds.
  [[nodiscard]] float* drifts() { return drifts_.data(); }

  /// Has `move_centers` also renew a lasting labeler's copies of the centers that move.
  void refresh_copies_of(const Labeler& labeler) { labeler_ = &labeler; }

 private:
  void launch_update(const Context& context, const StopRule& rule);

  const Context& context_;
  core::RowFormat format_;
  const ModelSet& models_;
  ClusterSums sums_;
  Buffer<float> drifts_;
  Buffer<double> means_;
  Buffer<double> shifts_;
  Buffer<UpdateNotes> notes_;
  LaggedStatuses statuses_;
  const Labeler* labeler_ = nullptr;
  /// Once they are shared: the sums of all ranks as a table, and as the kernels read them.
  Buffer<std::int64_t> table_;
  std::optional<ClusterSums> totals_;
  Replay replay_;
  /// The rule that `replay_` was recorded with.
  StopRule rule_{};
};

}  // namespace warpmeans::cuda
