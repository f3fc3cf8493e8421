// The runtime: streams and events. Only the work that the host waits for runs, so a missing
// synchronization or a missing dependency between streams always shows.
#include <algorithm>

#include "tests/emulator/runtime/runtime.hpp"

struct CUevent_st {
  int device;
  warpmeans::emulator::Mark mark = {};
  std::shared_ptr<warpmeans::emulator::Capture> capture = {};
};

namespace warpmeans::emulator {
namespace {

CUstream_st& default_stream(int device) { return *runtime().streams[device]; }

bool is_finished(const Mark& mark) { return !mark.stream || mark.stream->finished >= mark.count; }

void finish(const Mark& mark) {
  while (!is_finished(mark)) {
    const Operation& operation = mark.stream->pending.front();
    for (const Mark& earlier : operation.after) finish(earlier);
    if (operation.work) operation.work();
    mark.stream->pending.pop_front();
    ++mark.stream->finished;
  }
}

// Pending work is "not ready" when first asked about and done the next time, so that a caller meets
// both answers and a polling loop ends.
cudaError_t poll(const Mark& mark) {
  if (!is_finished(mark) && mark.stream->polled < mark.count) {
    mark.stream->polled = mark.count;
    return cudaErrorNotReady;
  }
  finish(mark);
  return cudaSuccess;
}

// The default stream and the blocking streams of a device wait for each other.
void add_implicit_dependencies(CUstream_st& stream, std::vector<Mark>& after) {
  CUstream_st& legacy = default_stream(stream.device);
  if (stream.blocking) after.push_back(legacy.mark());
  if (&stream != &legacy) return;
  for (const auto& other : runtime().streams) {
    if (other->device == stream.device && other->blocking) after.push_back(other->mark());
  }
}

std::shared_ptr<CUstream_st> create_stream(bool blocking) {
  std::erase_if(runtime().streams,
                [](const auto& stream) { return stream->destroyed && stream->pending.empty(); });
  return runtime().streams.emplace_back(std::make_shared<CUstream_st>(current_device, blocking));
}

}  // namespace

std::shared_ptr<CUstream_st> find_stream(cudaStream_t handle) {
  if (handle == nullptr || handle == cudaStreamLegacy) return runtime().streams[current_device];
  if (handle == cudaStreamPerThread) {
    thread_local std::shared_ptr<CUstream_st> own[kDeviceCount];
    if (!own[current_device]) own[current_device] = create_stream(true);
    return own[current_device];
  }
  for (const auto& stream : runtime().streams) {
    if (stream.get() == handle && !stream->destroyed) return stream;
  }
  return nullptr;
}

cudaError_t enqueue(CUstream_st& stream, Operation operation) {
  if (stream.capture) {
    if (stream.capture->invalidated) return cudaErrorStreamCaptureInvalidated;
    stream.capture->operations.push_back(std::move(operation));
    return cudaSuccess;
  }
  Counters& counters = runtime().counters;
  counters.kernel_launches += operation.kernel_launches;
  counters.bytes_to_host += operation.bytes_to_host;
  counters.bytes_to_device += operation.bytes_to_device;
  if (operation.work && &stream == &default_stream(stream.device)) {
    ++counters.default_stream_operations;
  }
  add_implicit_dependencies(stream, operation.after);
  stream.pending.push_back(std::move(operation));
  return cudaSuccess;
}

cudaError_t synchronize(CUstream_st& stream) {
  if (stream.capture) return invalidate(*stream.capture);
  ++runtime().counters.host_synchronizations;
  enqueue(stream, {});  // for its implicit dependencies
  finish(stream.mark());
  return cudaSuccess;
}

void finish_device(int device) {
  // Newest first: work that relies on an older stream without saying so then runs too early.
  for (auto stream = runtime().streams.rbegin(); stream != runtime().streams.rend(); ++stream) {
    if ((*stream)->device == device) finish((*stream)->mark());
  }
}

}  // namespace warpmeans::emulator

using namespace warpmeans::emulator;

cudaError_t cudaDeviceSynchronize() {
  return api_call([] {
    // No capture mode allows this call.
    for (const auto& stream : runtime().streams) {
      if (stream->capture && stream->device == current_device) return invalidate(*stream->capture);
    }
    ++runtime().counters.host_synchronizations;
    finish_device(current_device);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* handle, unsigned flags) {
  return api_call([&] {
    *handle = create_stream((flags & cudaStreamNonBlocking) == 0).get();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamCreate(cudaStream_t* handle) {
  return cudaStreamCreateWithFlags(handle, cudaStreamDefault);
}

// Does not wait: the stream's work stays pending.
cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  return stream_call(handle, [&](CUstream_st& stream) {
    if (&stream != handle) return cudaErrorInvalidResourceHandle;  // one of the built-in streams
    stream.destroyed = true;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamGetDevice(cudaStream_t handle, int* device) {
  return stream_call(handle, [&](CUstream_st& stream) {
    *device = stream.device;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) { return stream_call(handle, synchronize); }

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  return stream_call(handle, [](CUstream_st& stream) {
    return stream.capture ? invalidate(*stream.capture) : poll(stream.mark());
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned /*flags*/) {
  return stream_call(handle, [&](CUstream_st& stream) {
    if (event == nullptr) return cudaErrorInvalidResourceHandle;
    if (stream.capture) {
      return stream.capture == event->capture ? cudaSuccess : cudaErrorStreamCaptureIsolation;
    }
    if (!event->capture) return enqueue(stream, {.work = nullptr, .after = {event->mark}});
    if (event->capture->origin == nullptr) return cudaErrorCapturedEvent;
    stream.capture = event->capture;  // the stream joins the capture
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return api_call([&] {
    *event = new CUevent_st{current_device};
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return api_call([&] {
    if (event == nullptr) return cudaErrorInvalidResourceHandle;
    delete event;
    return cudaSuccess;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle) {
  return stream_call(handle, [&](CUstream_st& stream) {
    if (event == nullptr || event->device != stream.device) return cudaErrorInvalidResourceHandle;
    const cudaError_t error = enqueue(stream, {});
    event->mark = stream.mark();
    event->capture = stream.capture;
    return error;
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return api_call([&] {
    if (event == nullptr) return cudaErrorInvalidResourceHandle;
    if (event->capture) return cudaErrorCapturedEvent;
    ++runtime().counters.host_synchronizations;
    finish(event->mark);
    return cudaSuccess;
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return api_call([&] {
    if (event == nullptr) return cudaErrorInvalidResourceHandle;
    return event->capture ? cudaErrorCapturedEvent : poll(event->mark);
  });
}
