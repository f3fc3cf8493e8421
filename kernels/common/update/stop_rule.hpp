// Where a model is in its Lloyd loop, and when it stops.
#pragma once

#include <cstdint>

#include "kernels/common/portable.hpp"

namespace warpmeans {

enum class State : std::int32_t {  // NOLINT(performance-enum-size): a word, for device memory
  running,
  /// The update found an empty cluster and changed nothing. The model waits for a refill.
  needs_refill,
  /// Assignment skips the model, and the next update goes ahead even with empty clusters.
  refilled,
  converged,
  tolerance,
  max_iter,
};

struct Status {
  State state = State::running;
  std::int32_t iterations = 0;

  [[nodiscard]] WM_SHARED bool stopped() const { return state >= State::converged; }
  [[nodiscard]] WM_SHARED bool updates() const {
    return state == State::running || state == State::refilled;
  }
};

struct StopRule {
  double tol;
  std::int32_t max_iter;

  /// Whether a center's squared shift is small beside its squared gap to another new center.
  /// Gaps are local, so a far outlier or a distant group cannot loosen the test for the rest.
  [[nodiscard]] WM_SHARED bool settled(double shift, double gap, int k) const {
    return shift * k <= tol * gap;
  }

  /// Whether `all_settled` can affect this update; if not, no gap needs measuring.
  [[nodiscard]] WM_SHARED bool needs_gaps(Status status) const {
    return tol > 0 && status.state == State::running;
  }

  /// The status after an update. `all_settled` covers every pair of different centers.
  [[nodiscard]] WM_SHARED Status advance(Status status, bool any_moved, bool all_settled) const {
    const std::int32_t iterations = status.iterations + 1;
    if (!any_moved) return {State::converged, iterations};
    if (needs_gaps(status) && all_settled) return {State::tolerance, iterations};
    return {iterations < max_iter ? State::running : State::max_iter, iterations};
  }
};

}  // namespace warpmeans
