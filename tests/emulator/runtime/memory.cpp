// The runtime: device and pinned memory.
#include <algorithm>
#include <cstring>
#include <new>

#include "tests/emulator/runtime/runtime.hpp"

struct CUmemPoolHandle_st {
  int device;
  std::uint64_t release_threshold = 0;
};

namespace warpmeans::emulator {
namespace {

constexpr std::align_val_t kAlignment{256};

cudaError_t allocate(void** pointer, std::size_t bytes, int device) {
  *pointer = nullptr;
  if (bytes == 0) return cudaSuccess;
  Runtime& state = runtime();
  ++state.counters.allocations;
  if (state.allocations_until_failure > 0 && --state.allocations_until_failure == 0) {
    return cudaErrorMemoryAllocation;
  }
  const std::size_t capacity = settings().memory_bytes;
  if (device != kPinnedHost && bytes > capacity - std::min(capacity, live_bytes(device))) {
    return cudaErrorMemoryAllocation;
  }
  auto* base =
      static_cast<char*>(device == kPinnedHost ? ::operator new(bytes, kAlignment, std::nothrow)
                                               : state.machine.global.map(bytes, device));
  if (base == nullptr) return cudaErrorMemoryAllocation;
  state.allocations[base] = {base, bytes, device};
  if (device == kPinnedHost) {
    std::memset(base, ptx::kPoison, bytes);
  } else {
    state.counters.live_device_bytes += bytes;
    state.counters.peak_device_bytes =
        std::max(state.counters.peak_device_bytes, state.counters.live_device_bytes);
  }
  *pointer = base;
  return cudaSuccess;
}

// The first half of freeing: the bytes stop counting as live, but pending work may still use them.
cudaError_t retire(void* pointer, bool pinned) {
  Allocation* allocation = find_allocation(pointer);
  if (allocation == nullptr || allocation->base != pointer || allocation->freed ||
      (allocation->device == kPinnedHost) != pinned) {
    return cudaErrorInvalidValue;
  }
  allocation->freed = true;
  if (!pinned) runtime().counters.live_device_bytes -= allocation->bytes;
  return cudaSuccess;
}

void release(void* pointer) {
  const Allocation allocation = runtime().allocations.extract(pointer).mapped();
  if (allocation.device != kPinnedHost) return runtime().machine.global.unmap(pointer);
  std::memset(pointer, ptx::kPoison, allocation.bytes);
  ::operator delete(pointer, kAlignment);
}

cudaError_t allocate_blocking(void** pointer, std::size_t bytes, int device) {
  return api_call([&] {
    if (const cudaError_t error = refuse_during_capture()) return error;
    return allocate(pointer, bytes, device);
  });
}

cudaError_t free_blocking(void* pointer, bool pinned) {
  return api_call([&] {
    if (pointer == nullptr) return cudaSuccess;
    if (const cudaError_t error = refuse_during_capture()) return error;
    if (const cudaError_t error = retire(pointer, pinned)) return error;
    ++runtime().counters.host_synchronizations;
    for (int device = 0; device < kDeviceCount; ++device) {
      if (pinned || device == find_allocation(pointer)->device) finish_device(device);
    }
    release(pointer);
    return cudaSuccess;
  });
}

}  // namespace

Allocation* find_allocation(const void* address) {
  const auto next = runtime().allocations.upper_bound(address);
  if (next == runtime().allocations.begin()) return nullptr;
  Allocation& candidate = std::prev(next)->second;
  return std::less<const void*>()(address, candidate.base + candidate.bytes) ? &candidate : nullptr;
}

std::size_t live_bytes(int device) {
  std::size_t bytes = 0;
  for (const auto& [base, allocation] : runtime().allocations) {
    if (allocation.device == device && !allocation.freed) bytes += allocation.bytes;
  }
  return bytes;
}

bool is_in_bounds(const void* address, std::size_t bytes) {
  const Allocation* allocation = find_allocation(address);
  if (allocation == nullptr) {
    return address != nullptr &&
           !ptx::GlobalMemory::contains(reinterpret_cast<std::uint64_t>(address));
  }
  const auto offset =
      static_cast<std::size_t>(static_cast<const char*>(address) - allocation->base);
  return bytes <= allocation->bytes - offset;
}

}  // namespace warpmeans::emulator

using namespace warpmeans::emulator;

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return allocate_blocking(pointer, bytes, current_device);
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return allocate_blocking(pointer, bytes, kPinnedHost);
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return cudaMallocHost(pointer, bytes);
}

cudaError_t cudaFree(void* pointer) { return free_blocking(pointer, false); }
cudaError_t cudaFreeHost(void* pointer) { return free_blocking(pointer, true); }

// Graphs that own memory are not modeled.
cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t handle) {
  return stream_call(handle, [&](CUstream_st& stream) {
    if (stream.capture || !settings().memory_pools) return cudaErrorNotSupported;
    return allocate(pointer, bytes, stream.device);
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return api_call([&] {
    if (!settings().memory_pools) return cudaErrorNotSupported;
    const cudaMemLocation location = properties->location;
    if (properties->allocType != cudaMemAllocationTypePinned ||
        location.type != cudaMemLocationTypeDevice || !is_device(location.id)) {
      return cudaErrorInvalidValue;
    }
    *pool = new CUmemPoolHandle_st{location.id};
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return api_call([&] {
    if (attribute != cudaMemPoolAttrReleaseThreshold) return cudaErrorNotSupported;
    pool->release_threshold = *static_cast<std::uint64_t*>(value);
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return api_call([&] {
    delete pool;
    return cudaSuccess;
  });
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t handle) {
  return stream_call(handle, [&](CUstream_st& stream) {
    if (stream.capture) return cudaErrorNotSupported;
    if (bytes > 0 && bytes <= pool->release_threshold) ++runtime().counters.kept_allocations;
    return allocate(pointer, bytes, pool->device);
  });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t handle) {
  return stream_call(handle, [&](CUstream_st& stream) {
    if (pointer == nullptr) return cudaSuccess;
    if (stream.capture) return cudaErrorNotSupported;
    if (const cudaError_t error = retire(pointer, false)) return error;
    return enqueue(stream, {.work = [pointer] { release(pointer); }});
  });
}

cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  return api_call([&] {
    *total_bytes = settings().memory_bytes;
    *free_bytes = *total_bytes - std::min(*total_bytes, live_bytes(current_device));
    return cudaSuccess;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return api_call([&] {
    const Allocation* allocation = find_allocation(pointer);
    void* address = const_cast<void*>(pointer);
    *attributes = {};
    if (allocation == nullptr) {
      attributes->type = cudaMemoryTypeUnregistered;
      attributes->device = cudaInvalidDeviceId;
      attributes->hostPointer = address;
      return cudaSuccess;
    }
    const bool pinned = allocation->device == kPinnedHost;
    attributes->type = pinned ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
    attributes->device = pinned ? current_device : allocation->device;
    attributes->devicePointer = address;
    attributes->hostPointer = pinned ? address : nullptr;
    return cudaSuccess;
  });
}
