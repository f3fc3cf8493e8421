// The runtime: stream capture, graphs built by hand, and graph launch.
#include "tests/emulator/runtime/runtime.hpp"

struct CUgraphNode_st {};

struct CUgraph_st {
  std::vector<warpmeans::emulator::Operation> operations;
  std::deque<CUgraphNode_st> nodes = {};
};

struct CUgraphExec_st {
  std::vector<warpmeans::emulator::Operation> operations;
};

namespace warpmeans::emulator {
namespace {

thread_local cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

}  // namespace

cudaError_t invalidate(Capture& capture) {
  capture.invalidated = true;
  return cudaErrorStreamCaptureUnsupported;
}

cudaError_t refuse_during_capture() {
  if (thread_mode == cudaStreamCaptureModeRelaxed) return cudaSuccess;
  for (const auto& stream : runtime().streams) {
    Capture* capture = stream->capture.get();
    if (capture == nullptr || capture->mode == cudaStreamCaptureModeRelaxed) continue;
    if ((capture->mode == cudaStreamCaptureModeGlobal && thread_mode == capture->mode) ||
        capture->thread == std::this_thread::get_id()) {
      return invalidate(*capture);
    }
  }
  return cudaSuccess;
}

cudaError_t add_node(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                     std::size_t count, Operation operation) {
  if (graph == nullptr) return cudaErrorInvalidValue;
  const bool chained =
      graph->nodes.empty() ? count == 0 : count == 1 && *after == &graph->nodes.back();
  if (!chained) return cudaErrorNotSupported;
  graph->operations.push_back(std::move(operation));
  *node = &graph->nodes.emplace_back();
  return cudaSuccess;
}

}  // namespace warpmeans::emulator

using namespace warpmeans::emulator;

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, thread_mode);
  return cudaSuccess;
}

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned /*flags*/) {
  return api_call([&] {
    *graph = new CUgraph_st{};
    return cudaSuccess;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  return stream_call(handle, [&](CUstream_st& stream) {
    if (handle == nullptr || handle == cudaStreamLegacy) return cudaErrorStreamCaptureUnsupported;
    if (stream.capture) return cudaErrorIllegalState;
    stream.capture = std::make_shared<Capture>(Capture{&stream, mode, std::this_thread::get_id()});
    return cudaSuccess;
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t handle, cudaStreamCaptureStatus* status) {
  return stream_call(handle, [&](CUstream_st& stream) {
    *status = cudaStreamCaptureStatusNone;
    if (stream.capture) {
      *status = stream.capture->invalidated ? cudaStreamCaptureStatusInvalidated
                                            : cudaStreamCaptureStatusActive;
    }
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
  return stream_call(handle, [&](CUstream_st& stream) {
    *graph = nullptr;
    const std::shared_ptr<Capture> capture = stream.capture;
    if (!capture || capture->origin != &stream) return cudaErrorIllegalState;
    capture->origin = nullptr;
    for (const auto& member : runtime().streams) {
      if (member->capture == capture) member->capture.reset();
    }
    if (capture->invalidated) return cudaErrorStreamCaptureInvalidated;
    *graph = new CUgraph_st{std::move(capture->operations)};
    return cudaSuccess;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  return api_call([&] {
    if (graph == nullptr) return cudaErrorInvalidValue;
    *executable = new CUgraphExec_st{graph->operations};
    return cudaSuccess;
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t handle) {
  return stream_call(handle, [&](CUstream_st& stream) {
    if (executable == nullptr) return cudaErrorInvalidValue;
    if (stream.capture) return invalidate(*stream.capture);
    ++runtime().counters.graph_launches;
    for (const Operation& operation : executable->operations) enqueue(stream, operation);
    return cudaSuccess;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return api_call([&] {
    if (graph == nullptr) return cudaErrorInvalidValue;
    delete graph;
    return cudaSuccess;
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return api_call([&] {
    if (executable == nullptr) return cudaErrorInvalidValue;
    delete executable;
    return cudaSuccess;
  });
}
