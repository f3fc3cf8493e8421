#include "backends/cuda/update/lagged_statuses.hpp"

#include <algorithm>

#include "backends/cuda/platform/streams.hpp"

namespace warpmeans::cuda {

LaggedStatuses::LaggedStatuses(const Context& context, const ModelSet& models)
    : context_(context),
      statuses_(models.view().statuses),
      side_(make_stream()),
      taken_(make_event()),
      snapshot_(context.memory.take<Status>(models.count())),
      known_(models.count()) {}

void LaggedStatuses::count_step(const StopRule& rule) {
  max_iter_ = rule.max_iter;
  // The first step gets a snapshot too: it is the likeliest to leave a cluster empty.
  if (++steps_ % snapshot_interval != 1) return;
  context_.copy(snapshot_.data(), statuses_, known_.size() * sizeof(Status));
  check(cudaEventRecord(taken_.get(), context_.stream), "to record an event");
  snapshot_step_ = steps_;
}

std::int64_t LaggedStatuses::last_step() const {
  std::int32_t remaining = 0;
  for (const Status status : known_) {
    if (!status.stopped()) remaining = std::max(remaining, max_iter_ - status.iterations);
  }
  return known_step_ + remaining;
}

const std::vector<Status>& LaggedStatuses::read_now() {
  known_ = context_.download(statuses_, known_.size());
  known_step_ = steps_;
  snapshot_step_ = no_snapshot;
  return known_;
}

const std::vector<Status>& LaggedStatuses::read() {
  if (steps_ >= last_step()) return read_now();
  if (snapshot_step_ != no_snapshot && steps_ >= snapshot_step_ + lag) {
    Context aside = context_;
    aside.stream = side_.get();
    check(cudaStreamWaitEvent(side_.get(), taken_.get(), 0), "to wait for an event");
    known_ = aside.download(snapshot_.data(), known_.size());
    known_step_ = snapshot_step_;
    snapshot_step_ = no_snapshot;
  }
  return known_;
}

void LaggedStatuses::note_refill(int model) {
  known_[model].state = State::refilled;
  known_step_ = steps_;
  snapshot_step_ = no_snapshot;
}

}  // namespace warpmeans::cuda
