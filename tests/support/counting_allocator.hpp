#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <map>
#include <memory>
#include <utility>

#include "runtime/memory.hpp"
#include "tests/support/heap.hpp"
#include "warpmeans/allocator.hpp"

namespace warpmeans::test {

/// Keeps the books on another allocator, and can refuse a request. Fresh host memory holds NaN.
class CountingAllocator final : public Allocator {
 public:
  explicit CountingAllocator(std::shared_ptr<Allocator> upstream = core::host_allocator())
      : upstream_(std::move(upstream)) {}

  void* allocate(std::size_t bytes, MemorySpace space, Stream stream) override {
    if (++requests == refused_request) return nullptr;
    const heap::Sparing sparing;
    void* data = upstream_->allocate(bytes, space, stream);
    if (data == nullptr) return nullptr;
    if (space == MemorySpace::host) std::memset(data, 0xff, bytes);
    blocks_[data] = {bytes, space};
    live_bytes += bytes;
    peak_bytes = std::max(peak_bytes, live_bytes);
    return data;
  }

  void deallocate(void* data, std::size_t bytes, MemorySpace space,
                  Stream stream) noexcept override {
    const auto block = blocks_.extract(data);
    if (block.empty() || block.mapped() != std::pair(bytes, space)) ++mismatched_releases;
    live_bytes -= bytes;
    upstream_->deallocate(data, bytes, space, stream);
  }

  [[nodiscard]] bool owns(const void* data) const { return blocks_.contains(data); }

  /// Counted from 1; 0 refuses none.
  int refused_request = 0;
  int requests = 0;
  int mismatched_releases = 0;
  std::size_t live_bytes = 0;
  std::size_t peak_bytes = 0;

 private:
  std::shared_ptr<Allocator> upstream_;
  std::map<const void*, std::pair<std::size_t, MemorySpace>> blocks_;
};

}  // namespace warpmeans::test
