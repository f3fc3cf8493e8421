// The state that the files of the emulator's CUDA runtime share.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <source_location>
#include <thread>
#include <utility>
#include <vector>

#include "tests/emulator/emulator.hpp"
#include "tests/emulator/interception.hpp"
#include "tests/emulator/ptx/machine.hpp"

namespace warpmeans::emulator {

// The first `count` operations of a stream.
struct Mark {
  std::shared_ptr<CUstream_st> stream;
  std::size_t count = 0;
};

struct Operation {
  std::function<void()> work;
  std::size_t kernel_launches = 0;
  std::size_t bytes_to_host = 0;
  std::size_t bytes_to_device = 0;
  std::vector<Mark> after = {};
};

// A graph being recorded. The order of the calls is one of the orders in which it may run.
struct Capture {
  cudaStream_t origin;
  cudaStreamCaptureMode mode;
  std::thread::id thread;
  std::vector<Operation> operations = {};
  bool invalidated = false;
};

inline constexpr int kPinnedHost = -1;

struct Allocation {
  char* base;
  std::size_t bytes;
  int device;          // or kPinnedHost
  bool freed = false;  // by a cudaFreeAsync that has yet to run
};

struct Runtime {
  std::mutex mutex;
  ptx::Machine machine;
  Counters counters;
  std::size_t allocations_until_failure = 0;
  std::map<const void*, Allocation> allocations;
  std::vector<std::shared_ptr<CUstream_st>> streams;  // each device's default stream comes first
  std::map<std::pair<int, const void*>, int> shared_limits;  // by device and kernel
};

Runtime& runtime();

inline const Settings& settings() { return runtime().machine.settings; }

// For queued work: where the host finds the bytes at an address in any memory space.
template <class T>
T* on_host(T* pointer) {
  return runtime().machine.global.on_host(pointer);
}

extern thread_local int current_device;
extern thread_local cudaError_t last_error;

// Runs the body of a runtime call: under the mutex, and leaving its error for cudaGetLastError.
template <class Body>
cudaError_t api_call(Body body, std::source_location call = std::source_location::current()) {
  const std::scoped_lock lock(runtime().mutex);
  const cudaError_t error =
      interceptor ? interceptor(call.function_name(), std::ref(body)) : body();
  if (error != cudaSuccess && error != cudaErrorNotReady) last_error = error;
  return error;
}

inline bool is_device(int device) { return device >= 0 && device < kDeviceCount; }

// devices.cpp

inline constexpr int kMaxBlockThreads = 1024;
int max_shared_bytes_per_block();

// streams.cpp

// Null if `handle` names no stream.
std::shared_ptr<CUstream_st> find_stream(cudaStream_t handle);

// api_call for a body that takes the stream that `handle` names.
template <class Body>
cudaError_t stream_call(cudaStream_t handle, Body body,
                        std::source_location call = std::source_location::current()) {
  return api_call(
      [&]() -> cudaError_t {
        const auto stream = find_stream(handle);
        return stream ? body(*stream) : cudaErrorInvalidResourceHandle;
      },
      call);
}

cudaError_t enqueue(CUstream_st& stream, Operation operation);
cudaError_t synchronize(CUstream_st& stream);
void finish_device(int device);

// graphs.cpp

// Refuses a call that the capture modes forbid while a graph is recorded, and spoils that graph.
cudaError_t refuse_during_capture();
cudaError_t invalidate(Capture& capture);

// Only chains are modeled: each node must follow the one added before it.
cudaError_t add_node(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                     std::size_t count, Operation operation);

// memory.cpp

// The allocation that holds `address`; null for pageable host memory.
Allocation* find_allocation(const void* address);
std::size_t live_bytes(int device);

// Whether `bytes` at `address` lie within one allocation, or in pageable host memory.
bool is_in_bounds(const void* address, std::size_t bytes);

// kernels.cpp

// Decodes the PTX that the emulated device would take for the kernel that the host knows as
// `entry`.
cudaError_t find_program(const void* entry, const ptx::Program*& program);

// Appends the kernel's name to the file that WARPMEANS_KERNEL_LOG names, the first time it runs.
void log_execution(const ptx::Program& program);

}  // namespace warpmeans::emulator

struct CUstream_st : std::enable_shared_from_this<CUstream_st> {
  CUstream_st(int device_index, bool is_blocking) : device(device_index), blocking(is_blocking) {}

  warpmeans::emulator::Mark mark() { return {shared_from_this(), finished + pending.size()}; }

  int device;
  bool blocking;  // takes turns with the default stream
  bool destroyed = false;
  std::deque<warpmeans::emulator::Operation> pending;
  std::size_t finished = 0;
  std::size_t polled = 0;  // a query has answered "not ready" for this many operations
  std::shared_ptr<warpmeans::emulator::Capture> capture;
};
