// The runtime's state, its controls and its errors.
#include "tests/emulator/runtime/runtime.hpp"

namespace warpmeans::emulator {

Interceptor interceptor;
thread_local int current_device = 0;
thread_local cudaError_t last_error = cudaSuccess;

Runtime& runtime() {
  // Never destroyed, so that the destructors of statics can still free their memory.
  static Runtime* const instance = [] {
    auto* created = new Runtime;
    for (int device = 0; device < kDeviceCount; ++device) {
      created->streams.push_back(std::make_shared<CUstream_st>(device, false));
    }
    return created;
  }();
  return *instance;
}

void configure(const Settings& settings) {
  const std::scoped_lock lock(runtime().mutex);
  for (int device = 0; device < kDeviceCount; ++device) finish_device(device);
  runtime().machine.configure(settings);
  runtime().shared_limits.clear();
}

Counters counters() {
  const std::scoped_lock lock(runtime().mutex);
  Counters counted = runtime().counters;
  counted.executed = runtime().machine.executed;
  return counted;
}

void reset_counters() {
  const std::scoped_lock lock(runtime().mutex);
  const std::size_t live = runtime().counters.live_device_bytes;
  runtime().counters = {.live_device_bytes = live, .peak_device_bytes = live};
  runtime().machine.executed = {};
}

void fail_allocation(std::size_t nth) {
  const std::scoped_lock lock(runtime().mutex);
  runtime().allocations_until_failure = nth;
}

namespace {

struct ErrorText {
  const char* name;
  const char* description;
};

ErrorText text_of(cudaError_t error) {
#define WARPMEANS_ERROR(code, description) \
  case code: return { #code, description   \
    }
  switch (error) {
    WARPMEANS_ERROR(cudaSuccess, "no error");
    WARPMEANS_ERROR(cudaErrorInvalidValue, "invalid argument");
    WARPMEANS_ERROR(cudaErrorMemoryAllocation, "out of memory");
    WARPMEANS_ERROR(cudaErrorInvalidConfiguration, "invalid configuration argument");
    WARPMEANS_ERROR(cudaErrorInvalidPitchValue, "invalid pitch argument");
    WARPMEANS_ERROR(cudaErrorInvalidDevice, "invalid device ordinal");
    WARPMEANS_ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle");
    WARPMEANS_ERROR(cudaErrorIllegalState, "the operation cannot be performed in this state");
    WARPMEANS_ERROR(cudaErrorInvalidDeviceFunction, "invalid device function");
    WARPMEANS_ERROR(cudaErrorNoKernelImageForDevice, "no kernel image is available");
    WARPMEANS_ERROR(cudaErrorUnsupportedPtxVersion, "the PTX is newer than the driver");
    WARPMEANS_ERROR(cudaErrorNotReady, "device not ready");
    WARPMEANS_ERROR(cudaErrorNotSupported, "operation not supported by the emulator");
    WARPMEANS_ERROR(cudaErrorStreamCaptureUnsupported, "not permitted during stream capture");
    WARPMEANS_ERROR(cudaErrorStreamCaptureInvalidated, "an earlier error spoiled the capture");
    WARPMEANS_ERROR(cudaErrorStreamCaptureIsolation, "a dependency crosses the capture's edge");
    WARPMEANS_ERROR(cudaErrorCapturedEvent, "the event was recorded during stream capture");
    default: return {"unrecognized error code", "unrecognized error code"};
  }
#undef WARPMEANS_ERROR
}

}  // namespace
}  // namespace warpmeans::emulator

using namespace warpmeans::emulator;

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
const char* cudaGetErrorName(cudaError_t error) { return text_of(error).name; }
const char* cudaGetErrorString(cudaError_t error) { return text_of(error).description; }
