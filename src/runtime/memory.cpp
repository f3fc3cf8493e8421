#include "runtime/memory.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <new>
#include <string>
#include <utility>

#include "warpmeans/error.hpp"

namespace warpmeans {
namespace core {
namespace {

/// Faulting in small pages takes longer than a pass over them, so large blocks ask for huge ones.
class HostAllocator final : public Allocator {
 public:
  void* allocate(std::size_t bytes, MemorySpace /*space*/, Stream /*stream*/) override {
    void* data = nullptr;
    if (bytes < huge_page) return posix_memalign(&data, alignment, bytes) == 0 ? data : nullptr;
    if (bytes > std::numeric_limits<std::size_t>::max() - huge_page) return nullptr;
    // glibc reuses a freed block for a request of its size, but not if posix_memalign has trimmed
    // it. So the block is aligned here, and its start is kept just before the data.
    auto* block = static_cast<std::byte*>(std::malloc(bytes + huge_page));
    if (block == nullptr) return nullptr;
    data = block + (huge_page - reinterpret_cast<std::uintptr_t>(block) % huge_page);
    static_cast<void**>(data)[-1] = block;
#ifdef MADV_HUGEPAGE
    madvise(data, bytes, MADV_HUGEPAGE);
#endif
    return data;
  }

  void deallocate(void* data, std::size_t bytes, MemorySpace /*space*/,
                  Stream /*stream*/) noexcept override {
    std::free(bytes < huge_page ? data : static_cast<void**>(data)[-1]);
  }

 private:
  static constexpr std::size_t huge_page = std::size_t{2} << 20;
};

}  // namespace

std::shared_ptr<Allocator> host_allocator() { return std::make_shared<HostAllocator>(); }

detail::Allocation allocate(const std::shared_ptr<Allocator>& allocator, std::size_t bytes,
                            MemorySpace space, Stream stream) {
  if (bytes == 0) return {};
  detail::Allocation::deleter_type release = [allocator, bytes, space, stream](void* data) {
    allocator->deallocate(data, bytes, space, stream);
  };
  void* data = nullptr;
  try {
    data = allocator->allocate(bytes, space, stream);
  } catch (const std::bad_alloc& error) {
    throw OutOfMemory(bytes, std::string("the allocator reports: ") + error.what());
  }
  if (data == nullptr) {
    throw OutOfMemory(bytes, space == MemorySpace::host ? "the host has no room for them"
                                                        : "the card has no room for them");
  }
  return {data, std::move(release)};
}

void Budget::check(std::size_t bytes) const {
  if (bytes <= available()) return;
  const std::string most = std::to_string(limit);
  throw OutOfMemory(used + bytes, holds_results
                                      ? "the process has only " + most +
                                            " to spare (a memory_limit replaces this estimate)"
                                      : "memory_limit is " + most);
}

Memory::Memory(std::shared_ptr<Allocator> allocator, MemorySpace space, Stream stream,
               Budget* budget)
    : allocator_(std::move(allocator)),
      space_(space),
      stream_(stream),
      budget_(budget != nullptr ? budget : &own_budget_) {}

void Memory::check(std::size_t bytes) {
  for (const auto& release : releases_) {
    if (bytes > available()) release();
  }
  budget_->check(bytes);
}

detail::Allocation Memory::take_bytes(std::size_t bytes) {
  check(bytes);
  detail::Allocation::deleter_type release = [this, bytes](void* data) {
    allocator_->deallocate(data, bytes, space_, stream_);
    budget_->used -= bytes;
  };
  void* data = allocate(allocator_, bytes, space_, stream_).release();
  budget_->used += bytes;
  return {data, std::move(release)};
}

Buffer<std::byte> Memory::take_on_host(std::size_t bytes) {
  if (space_ == MemorySpace::host) return take<std::byte>(bytes);
  return {allocate(host_allocator(), bytes, MemorySpace::host, nullptr), bytes, MemorySpace::host};
}

detail::Allocation Memory::take_result(std::size_t bytes) {
  if (budget_->holds_results) {
    check(bytes);
    budget_->used += bytes;
  }
  return allocate(allocator_, bytes, space_, stream_);
}

}  // namespace core

void detail::copy_to_host(void* target, const void* source, std::size_t bytes, MemorySpace space) {
  if (bytes == 0) return;
  if (space == MemorySpace::device) {
    core::copy_from_device(target, source, bytes);
  } else {
    std::memcpy(target, source, bytes);
  }
}

}  // namespace warpmeans
