// Streams and events of the library's own, for copies that run beside the caller's stream.
#pragma once

#include "backends/cuda/platform/context.hpp"

namespace warpmeans::cuda {

/// It does not wait for the legacy default stream.
inline Handle<CUstream_st> make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "to create a stream");
  return {stream, cudaStreamDestroy};
}

inline Handle<CUevent_st> make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "to create an event");
  return {event, cudaEventDestroy};
}

}  // namespace warpmeans::cuda
