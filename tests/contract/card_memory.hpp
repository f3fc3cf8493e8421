// A caller's view of a card, real or emulated.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>

#include "runtime/memory.hpp"
#include "tests/contract/targets.hpp"

namespace warpmeans::test {

inline void check_cuda(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorName(error));
}

inline std::shared_ptr<void> upload_to_card(std::span<const std::byte> bytes) {
  void* data = nullptr;
  check_cuda(cudaMalloc(&data, bytes.size()));
  std::shared_ptr<void> owner(data, [](void* memory) { cudaFree(memory); });
  check_cuda(cudaMemcpy(data, bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
  check_cuda(cudaDeviceSynchronize());
  return owner;
}

/// A stream that does not wait for the default one, so that work on the wrong stream shows.
inline Stream callers_stream() {
  static const Stream stream = [] {
    cudaStream_t created = nullptr;
    check_cuda(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking));
    return created;
  }();
  return stream;
}

class CardAllocator final : public Allocator {
 public:
  void* allocate(std::size_t bytes, MemorySpace space, Stream stream) override {
    if (space == MemorySpace::host) return host_->allocate(bytes, space, stream);
    void* data = nullptr;
    return cudaMallocAsync(&data, bytes, stream) == cudaSuccess ? data : nullptr;
  }

  void deallocate(void* data, std::size_t bytes, MemorySpace space,
                  Stream stream) noexcept override {
    if (space == MemorySpace::host) return host_->deallocate(data, bytes, space, stream);
    cudaFreeAsync(data, stream);
  }

 private:
  std::shared_ptr<Allocator> host_ = core::host_allocator();
};

}  // namespace warpmeans::test
