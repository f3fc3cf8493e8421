// Launches a kernel on a stream, or adds it to a graph. The backend's own `launch`, in
// src/backends/cuda/platform/launch.cuh, chooses between the two.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <type_traits>

namespace warpmeans::cuda {

// Lets `kernel` use `shared_bytes` of dynamic shared memory on the current device. launch() does
// this itself; an occupancy query needs it first. The limit goes to the device's maximum, so that
// host threads that ask for different sizes cannot lower it for each other.
template <class... Params>
cudaError_t allow_dynamic_shared(void (*kernel)(Params...), std::size_t shared_bytes) {
  if (shared_bytes == 0) return cudaSuccess;
  const void* entry = reinterpret_cast<const void*>(kernel);
  cudaFuncAttributes attributes{};
  if (const cudaError_t error = cudaFuncGetAttributes(&attributes, entry)) return error;
  if (shared_bytes <= static_cast<std::size_t>(attributes.maxDynamicSharedSizeBytes)) {
    return cudaSuccess;
  }
  int device = 0;
  if (const cudaError_t error = cudaGetDevice(&device)) return error;
  int limit = 0;
  if (const cudaError_t error =
          cudaDeviceGetAttribute(&limit, cudaDevAttrMaxSharedMemoryPerBlockOptin, device)) {
    return error;
  }
  return cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize,
                              limit - static_cast<int>(attributes.sharedSizeBytes));
}

// kernel<<<grid, block, shared_bytes, stream>>>(args...), returning the launch's error.
template <class... Params, class... Args>
[[nodiscard]] cudaError_t launch(void (*kernel)(Params...), dim3 grid, dim3 block,
                                 std::size_t shared_bytes, cudaStream_t stream, Args... args) {
  if (const cudaError_t error = allow_dynamic_shared(kernel, shared_bytes)) return error;
  const cudaLaunchConfig_t config{grid, block, shared_bytes, stream, nullptr, 0};
  return cudaLaunchKernelEx(&config, kernel, args...);
}

// The same launch as a node of `graph` that follows the `count` nodes at `after`.
template <class... Params>
[[nodiscard]] cudaError_t add_kernel_node(cudaGraphNode_t* node, cudaGraph_t graph,
                                          const cudaGraphNode_t* after, std::size_t count,
                                          void (*kernel)(Params...), dim3 grid, dim3 block,
                                          std::size_t shared_bytes,
                                          std::type_identity_t<Params>... params) {
  if (const cudaError_t error = allow_dynamic_shared(kernel, shared_bytes)) return error;
  void* addresses[] = {&params...};
  const cudaKernelNodeParams shape{reinterpret_cast<void*>(kernel),     grid,      block,
                                   static_cast<unsigned>(shared_bytes), addresses, nullptr};
  return cudaGraphAddKernelNode(node, graph, after, count, &shape);
}

}  // namespace warpmeans::cuda
