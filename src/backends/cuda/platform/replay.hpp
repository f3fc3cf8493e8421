// Closes the gaps between the launches of the Lloyd loop.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>

#include "backends/cuda/platform/context.hpp"

namespace warpmeans::cuda {

/// Queues the same launches and fills again and again: as they are at first, and then as one graph.
///
/// The graph is built node by node. Capturing a stream instead would clash with any other thread
/// that synchronizes the card meanwhile, whatever the capture mode, and both calls would fail.
class Replay {
 public:
  using Launches = std::function<void(const Context&)>;

  void run(const Context& context, const Launches& launches);

  /// For when the launches have changed.
  void reset();

 private:
  int runs_ = 0;
  Handle<CUgraphExec_st> graph_{nullptr, cudaGraphExecDestroy};
};

}  // namespace warpmeans::cuda
