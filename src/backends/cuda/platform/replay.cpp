#include "backends/cuda/platform/replay.hpp"

namespace warpmeans::cuda {
namespace {

Handle<CUgraphExec_st> record(Context context, const Replay::Launches& launches) {
  Chain chain;
  check(cudaGraphCreate(&chain.graph, 0), "to start a graph");
  const Handle<CUgraph_st> graph(chain.graph, cudaGraphDestroy);
  context.chain = &chain;
  launches(context);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, graph.get(), 0), "to build a graph");
  return {executable, cudaGraphExecDestroy};
}

}  // namespace

void Replay::run(const Context& context, const Launches& launches) {
  if (runs_ < context.plan.graph_after) {
    ++runs_;
    return launches(context);
  }
  if (!graph_) graph_ = record(context, launches);
  check(cudaGraphLaunch(graph_.get(), context.stream), "to launch a graph");
}

void Replay::reset() {
  runs_ = 0;
  graph_.reset();
}

}  // namespace warpmeans::cuda
