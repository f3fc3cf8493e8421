// The runtime: kernel launches, attributes and occupancy.
#include <algorithm>
#include <cstring>
#include <span>

#include "tests/emulator/runtime/runtime.hpp"

namespace warpmeans::emulator {
namespace {

// api_call for a body that takes the kernel's program.
template <class Body>
cudaError_t kernel_call(const void* entry, Body body,
                        std::source_location call = std::source_location::current()) {
  return api_call(
      [&]() -> cudaError_t {
        const ptx::Program* program = nullptr;
        if (const cudaError_t error = find_program(entry, program)) return error;
        return body(*program);
      },
      call);
}

// The most dynamic shared memory that a kernel may ask for on the current device.
int& shared_limit(const void* entry, const ptx::Program& program) {
  const int initial = (48 << 10) - static_cast<int>(program.static_shared_bytes);
  return runtime().shared_limits.try_emplace({current_device, entry}, initial).first->second;
}

bool is_valid_shape(dim3 grid, dim3 block, int max_threads) {
  const std::size_t threads = std::size_t{block.x} * block.y * block.z;
  const bool grid_fits = grid.x < 1U << 31 && grid.y < 1U << 16 && grid.z < 1U << 16;
  return grid_fits && std::min({grid.x, grid.y, grid.z}) > 0 && threads > 0 &&
         std::cmp_less_equal(threads, max_threads) && block.z <= 64;
}

// Checks a launch on the current device, copies its arguments, and hands its operation to `take`.
template <class Take>
cudaError_t offer_kernel(const cudaKernelNodeParams& call, const ptx::Program& program, Take take) {
  const dim3 grid = call.gridDim;
  const dim3 block = call.blockDim;
  if (!is_valid_shape(grid, block, program.max_threads)) return cudaErrorInvalidConfiguration;
  if (std::cmp_greater(call.sharedMemBytes, shared_limit(call.func, program))) {
    return cudaErrorInvalidValue;
  }
  ptx::Launch launch{&program,
                     {grid.x, grid.y, grid.z},
                     {block.x, block.y, block.z},
                     call.sharedMemBytes,
                     std::vector<char>(program.parameter_bytes),
                     current_device};
  for (void** argument = call.kernelParams; const ptx::Span parameter : program.parameters) {
    std::memcpy(&launch.parameters[parameter.offset], *argument++, parameter.bytes);
  }
  auto work = [launch = std::move(launch)] {
    log_execution(*launch.program);
    runtime().machine.run(launch);
  };
  return take(Operation{.work = std::move(work), .kernel_launches = 1});
}

cudaError_t enqueue_kernel(const cudaKernelNodeParams& call, cudaStream_t handle) {
  return kernel_call(call.func, [&](const ptx::Program& program) {
    const auto stream = find_stream(handle);
    if (!stream || stream->device != current_device) return cudaErrorInvalidResourceHandle;
    return offer_kernel(
        call, program, [&](Operation operation) { return enqueue(*stream, std::move(operation)); });
  });
}

// What stands between <<< and >>>, on its way to the launch.
thread_local cudaLaunchConfig_t pushed;

}  // namespace
}  // namespace warpmeans::emulator

using namespace warpmeans::emulator;

cudaError_t cudaLaunchKernel(const void* entry, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t handle) {
  return enqueue_kernel({const_cast<void*>(entry), grid, block, static_cast<unsigned>(shared_bytes),
                         arguments, nullptr},
                        handle);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* entry,
                                void** arguments) {
  for (const cudaLaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
    // This one only allows a launch to start early.
    if (attribute.id != cudaLaunchAttributeProgrammaticStreamSerialization) {
      return last_error = cudaErrorNotSupported;
    }
  }
  return cudaLaunchKernel(entry, config->gridDim, config->blockDim, arguments,
                          config->dynamicSmemBytes, config->stream);
}

// nvcc turns <<< >>> into these.
extern "C" {

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t handle) {
  pushed = {grid, block, shared_bytes, handle, nullptr, 0};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                       void* handle) {
  *grid = pushed.gridDim;
  *block = pushed.blockDim;
  *shared_bytes = pushed.dynamicSmemBytes;
  *static_cast<cudaStream_t*>(handle) = pushed.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* entry) {
  *kernel = static_cast<cudaKernel_t>(const_cast<void*>(entry));
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t handle) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, handle);
}

}  // extern "C"

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* after, size_t count,
                                   const cudaKernelNodeParams* call) {
  return kernel_call(call->func, [&](const ptx::Program& program) {
    return offer_kernel(*call, program, [&](Operation operation) {
      return add_node(node, graph, after, count, std::move(operation));
    });
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* entry) {
  return kernel_call(entry, [&](const ptx::Program& program) {
    *attributes = {};
    attributes->maxThreadsPerBlock = program.max_threads;
    attributes->sharedSizeBytes = program.static_shared_bytes;
    attributes->maxDynamicSharedSizeBytes = shared_limit(entry, program);
    attributes->binaryVersion = settings().compute_capability;
    attributes->ptxVersion = program.target;
    return cudaSuccess;
  });
}

cudaError_t cudaFuncSetAttribute(const void* entry, cudaFuncAttribute attribute, int value) {
  return kernel_call(entry, [&](const ptx::Program& program) {
    if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) return cudaSuccess;  // a hint
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaErrorNotSupported;
    const int room = max_shared_bytes_per_block() - static_cast<int>(program.static_shared_bytes);
    if (value < 0 || value > room) return cudaErrorInvalidValue;
    shared_limit(entry, program) = value;
    return cudaSuccess;
  });
}

// At most two blocks, so that small test inputs still take a resident grid several rounds.
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* entry,
                                                          int threads, size_t shared_bytes) {
  return kernel_call(entry, [&](const ptx::Program& program) {
    if (threads <= 0) return cudaErrorInvalidValue;
    const std::size_t bytes = shared_bytes + program.static_shared_bytes;
    *blocks = std::cmp_greater(2 * bytes, max_shared_bytes_per_block()) ? 1 : 2;
    if (threads > program.max_threads ||
        std::cmp_greater(shared_bytes, shared_limit(entry, program))) {
      *blocks = 0;
    }
    return cudaSuccess;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* entry,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned /*flags*/) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, entry, threads, shared_bytes);
}
