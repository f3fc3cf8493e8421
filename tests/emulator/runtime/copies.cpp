// The runtime: copies and fills, after "API synchronization behavior" in CUDA's reference.
#include <cstring>

#include "tests/emulator/runtime/runtime.hpp"

namespace warpmeans::emulator {
namespace {

enum class Space { kPageable, kPinned, kDevice };

Space space_of(const void* address) {
  const Allocation* allocation = find_allocation(address);
  if (allocation == nullptr) return Space::kPageable;
  return allocation->device == kPinnedHost ? Space::kPinned : Space::kDevice;
}

struct Copy {
  void* target;
  std::size_t target_pitch;
  const void* source;
  std::size_t source_pitch;
  std::size_t width;
  std::size_t height;

  void operator()() const {
    char* const to = on_host(static_cast<char*>(target));
    const char* const from = on_host(static_cast<const char*>(source));
    for (std::size_t row = 0; row < height; ++row) {
      std::memcpy(to + row * target_pitch, from + row * source_pitch, width);
    }
  }
};

cudaError_t validate(const Copy& copy, cudaMemcpyKind kind) {
  if (copy.width > copy.target_pitch || copy.width > copy.source_pitch) {
    return cudaErrorInvalidPitchValue;
  }
  const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  const bool kind_fits =
      kind == cudaMemcpyDefault || (to_device == (space_of(copy.target) == Space::kDevice) &&
                                    from_device == (space_of(copy.source) == Space::kDevice));
  const bool in_bounds =
      is_in_bounds(copy.target, (copy.height - 1) * copy.target_pitch + copy.width) &&
      is_in_bounds(copy.source, (copy.height - 1) * copy.source_pitch + copy.width);
  return kind_fits && in_bounds ? cudaSuccess : cudaErrorInvalidValue;
}

// Reads the source now, so that the caller may reuse it; the target is written later.
std::function<void()> staged(const Copy& copy) {
  std::vector<char> staging(copy.width * copy.height);
  Copy{staging.data(), copy.width, copy.source, copy.source_pitch, copy.width, copy.height}();
  return [copy, staging = std::move(staging)] {
    Copy{copy.target, copy.target_pitch, staging.data(), copy.width, copy.width, copy.height}();
  };
}

cudaError_t submit(const Copy& copy, cudaMemcpyKind kind, cudaStream_t handle, bool async) {
  return stream_call(handle, [&](CUstream_st& stream) {
    if (copy.width == 0 || copy.height == 0) return cudaSuccess;
    if (const cudaError_t error = validate(copy, kind)) return error;
    const Space from = space_of(copy.source);
    const Space to = space_of(copy.target);
    const std::size_t bytes = copy.width * copy.height;
    Operation operation{.work = copy};
    if (from == Space::kDevice && to != Space::kDevice) operation.bytes_to_host = bytes;
    if (from != Space::kDevice && to == Space::kDevice) operation.bytes_to_device = bytes;
    if (stream.capture) return enqueue(stream, std::move(operation));

    // Only a blocking copy promises to have read a pageable source when it returns.
    if (from == Space::kPageable && to == Space::kDevice && !async) {
      synchronize(stream);
      operation.work = staged(copy);
      return enqueue(stream, std::move(operation));
    }
    enqueue(stream, std::move(operation));
    const bool on_host = from != Space::kDevice && to != Space::kDevice;
    const bool on_device = from == Space::kDevice && to == Space::kDevice;
    if (on_host || (!async && !on_device)) return synchronize(stream);
    // Such a copy may block or may not. It gets the worst of both: the cost, but not the data.
    if (to == Space::kPageable) ++runtime().counters.host_synchronizations;
    return cudaSuccess;
  });
}

bool can_fill(void* target, std::size_t bytes) {
  return space_of(target) != Space::kPageable && is_in_bounds(target, bytes);
}

Operation filling(void* target, int value, std::size_t bytes) {
  return {.work = [=] { std::memset(on_host(target), value, bytes); }};
}

}  // namespace
}  // namespace warpmeans::emulator

using namespace warpmeans::emulator;

cudaError_t cudaMemcpy(void* target, const void* source, size_t bytes, cudaMemcpyKind kind) {
  return submit({target, bytes, source, bytes, bytes, 1}, kind, nullptr, false);
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t handle) {
  return submit({target, bytes, source, bytes, bytes, 1}, kind, handle, true);
}

cudaError_t cudaMemcpy2D(void* target, size_t target_pitch, const void* source, size_t source_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  return submit({target, target_pitch, source, source_pitch, width, height}, kind, nullptr, false);
}

cudaError_t cudaMemcpy2DAsync(void* target, size_t target_pitch, const void* source,
                              size_t source_pitch, size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t handle) {
  return submit({target, target_pitch, source, source_pitch, width, height}, kind, handle, true);
}

cudaError_t cudaMemsetAsync(void* target, int value, size_t bytes, cudaStream_t handle) {
  return stream_call(handle, [&](CUstream_st& stream) {
    if (bytes == 0) return cudaSuccess;
    if (!can_fill(target, bytes)) return cudaErrorInvalidValue;
    return enqueue(stream, filling(target, value, bytes));
  });
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* after, size_t count,
                                   const cudaMemsetParams* fill) {
  return api_call([&] {
    if (fill->elementSize != 1 || fill->height != 1) return cudaErrorNotSupported;
    if (!can_fill(fill->dst, fill->width)) return cudaErrorInvalidValue;
    return add_node(node, graph, after, count,
                    filling(fill->dst, static_cast<int>(fill->value), fill->width));
  });
}

// Despite its name, this does not wait for device memory to be filled.
cudaError_t cudaMemset(void* target, int value, size_t bytes) {
  return cudaMemsetAsync(target, value, bytes, nullptr);
}
