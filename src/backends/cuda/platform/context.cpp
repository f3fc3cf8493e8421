#include "backends/cuda/platform/context.hpp"

#include <string>

#include "warpmeans/error.hpp"

namespace warpmeans::cuda {

void check(cudaError_t error, const char* action) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // the exception reports it, so the caller's next check must not
  throw DeviceError(std::string("CUDA failed ") + action + ": " + cudaGetErrorString(error));
}

Card describe_card(int ordinal) {
  const auto attribute = [ordinal](cudaDeviceAttr name) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, name, ordinal), "to describe the card");
    return value;
  };
  return {ordinal,
          10 * attribute(cudaDevAttrComputeCapabilityMajor) +
              attribute(cudaDevAttrComputeCapabilityMinor),
          attribute(cudaDevAttrMultiProcessorCount),
          attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)};
}

StagedSources::~StagedSources() {
  // A failure here has been reported by the call that met it first.
  if (bytes_ > 0 && cudaStreamSynchronize(stream_) != cudaSuccess) cudaGetLastError();
}

const void* StagedSources::hold(const void* source, std::size_t bytes) {
  if (bytes_ + bytes > std::size_t{1} << 20) return nullptr;
  const auto* first = static_cast<const std::byte*>(source);
  sources_.emplace_back(first, first + bytes);
  bytes_ += bytes;
  return sources_.back().data();
}

void StagedSources::release(cudaStream_t finished) {
  if (finished != stream_) return;
  sources_.clear();
  bytes_ = 0;
}

void Context::synchronize() const {
  check(cudaStreamSynchronize(stream), "to finish its work");
  staged->release(stream);
}

void Context::checkpoint() const {
  synchronize();
  monitor.poll();
}

void Context::copy(void* target, const void* source, std::size_t bytes) const {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream), "to copy memory");
}

void Context::send(void* target, const void* source, std::size_t bytes) const {
  if (bytes == 0) return;
  if (const void* held = staged->hold(source, bytes)) return copy(target, held, bytes);
  copy(target, source, bytes);
  synchronize();
}

void Context::fill(void* target, int byte, std::size_t bytes) const {
  if (bytes == 0) return;
  if (chain == nullptr)
    return check(cudaMemsetAsync(target, byte, bytes, stream), "to fill memory");
  const cudaMemsetParams fill{.dst = target,
                              .pitch = 0,
                              .value = static_cast<unsigned>(byte),
                              .elementSize = 1,
                              .width = bytes,
                              .height = 1};
  chain->extend([&](auto... place) { return cudaGraphAddMemsetNode(place..., &fill); });
}

}  // namespace warpmeans::cuda
