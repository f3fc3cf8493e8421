#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <vector>

#include "backends/cuda/model_set.hpp"
#include "backends/cuda/platform/context.hpp"

namespace warpmeans::cuda {

/// The host's knowledge of the statuses. Every few steps they are copied aside on the card, and
/// that copy is fetched once later steps have been queued, so the card never waits for the host.
class LaggedStatuses {
 public:
  LaggedStatuses(const Context& context, const ModelSet& models);

  /// Call after queueing an update.
  void count_step(const StopRule& rule);

  const std::vector<Status>& read();

  /// Waits for the stream.
  const std::vector<Status>& read_now();

  void note_refill(int model);

 private:
  static constexpr int snapshot_interval = 8;
  static constexpr int lag = 2;
  static constexpr std::int64_t no_snapshot = -1;

  /// The step by which every model has stopped, unless it needs a refill.
  [[nodiscard]] std::int64_t last_step() const;

  const Context& context_;
  const Status* statuses_;
  /// Only the fetches run on it.
  Handle<CUstream_st> side_;
  Handle<CUevent_st> taken_;
  Buffer<Status> snapshot_;
  std::vector<Status> known_;
  std::int64_t steps_ = 0;
  std::int64_t known_step_ = 0;
  std::int64_t snapshot_step_ = no_snapshot;
  std::int32_t max_iter_ = 0;
};

}  // namespace warpmeans::cuda
