// The runtime: which devices there are and what they can do.
#include <cstdio>
#include <optional>

#include "tests/emulator/runtime/runtime.hpp"

namespace warpmeans::emulator {

int max_shared_bytes_per_block() {
  switch (settings().compute_capability) {
    case 75: return 64 << 10;
    case 80:
    case 87: return 163 << 10;
    case 90:
    case 100: return 227 << 10;
    default: return 99 << 10;
  }
}

namespace {

std::optional<int> attribute_value(cudaDeviceAttr attribute) {
  const bool turing = settings().compute_capability < 80;
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: return settings().compute_capability / 10;
    case cudaDevAttrComputeCapabilityMinor: return settings().compute_capability % 10;
    case cudaDevAttrMultiProcessorCount: return settings().multiprocessors;
    case cudaDevAttrWarpSize: return ptx::kWarpSize;
    case cudaDevAttrMaxThreadsPerBlock: return kMaxBlockThreads;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return turing ? 1024 : 2048;
    case cudaDevAttrMaxSharedMemoryPerBlock: return 48 << 10;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return max_shared_bytes_per_block();
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return max_shared_bytes_per_block() + (turing ? 0 : 1 << 10);
    case cudaDevAttrL2CacheSize: return 4 << 20;
    case cudaDevAttrMemoryPoolsSupported: return settings().memory_pools ? 1 : 0;
    case cudaDevAttrMaxGridDimX: return INT32_MAX;
    default: return std::nullopt;
  }
}

}  // namespace
}  // namespace warpmeans::emulator

using namespace warpmeans::emulator;

cudaError_t cudaGetDeviceCount(int* count) {
  return api_call([&] {
    *count = kDeviceCount;
    return static_cast<cudaError_t>(settings().driver_error);
  });
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  return api_call([&] {
    if (!is_device(device)) return cudaErrorInvalidDevice;
    current_device = device;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return api_call([&] {
    if (!is_device(device)) return cudaErrorInvalidDevice;
    const std::optional<int> known = attribute_value(attribute);
    if (!known) return cudaErrorNotSupported;
    *value = *known;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return api_call([&] {
    if (!is_device(device)) return cudaErrorInvalidDevice;
    *properties = {};
    std::snprintf(properties->name, sizeof properties->name, "Emulated device %d", device);
    properties->uuid.bytes[0] = static_cast<char>(device + 1);
    properties->major = *attribute_value(cudaDevAttrComputeCapabilityMajor);
    properties->minor = *attribute_value(cudaDevAttrComputeCapabilityMinor);
    properties->multiProcessorCount = settings().multiprocessors;
    properties->totalGlobalMem = settings().memory_bytes;
    properties->sharedMemPerBlockOptin = max_shared_bytes_per_block();
    return cudaSuccess;
  });
}
