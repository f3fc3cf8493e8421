#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <list>
#include <memory>

#include "warpmeans/allocator.hpp"
#include "warpmeans/buffer.hpp"

namespace warpmeans::core {

/// The default source of host memory.
std::shared_ptr<Allocator> host_allocator();

/// Takes memory from `allocator`, to be returned to it on the same stream. Throws OutOfMemory.
detail::Allocation allocate(const std::shared_ptr<Allocator>& allocator, std::size_t bytes,
                            MemorySpace space, Stream stream);

/// Copies from a card, blocking. The CUDA backend defines it. Throws DeviceError on failure.
void copy_from_device(void* target, const void* source, std::size_t bytes);

/// How much working memory a call may hold, and holds.
struct Budget {
  std::size_t limit = std::numeric_limits<std::size_t>::max();
  std::size_t used = 0;
  /// The limit is not the caller's but all that the process has, so results count too.
  bool holds_results = false;

  [[nodiscard]] std::size_t available() const noexcept { return limit - used; }

  /// Throws OutOfMemory unless that many more bytes are available.
  void check(std::size_t bytes) const;
};

/// A call's working memory, held to its budget. It must outlive its buffers, and is used
/// from the calling thread only.
class Memory {
 public:
  /// Without a `budget` there is no limit.
  Memory(std::shared_ptr<Allocator> allocator, MemorySpace space, Stream stream,
         Budget* budget = nullptr);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  /// Uninitialized elements.
  template <class T>
  Buffer<T> take(std::size_t count) {
    return {take_bytes(count * sizeof(T)), count, space_};
  }

  /// Host memory, which counts against the limit unless that applies to a card.
  Buffer<std::byte> take_on_host(std::size_t bytes);

  /// Memory that may outlive this object.
  detail::Allocation take_result(std::size_t bytes);

  /// While it exists, a request that would pass the limit first has `release` free optional copies.
  class Reclaimer {
   public:
    Reclaimer(Memory& memory, std::function<void()> release)
        : list_(memory.releases_), own_(list_.insert(list_.end(), std::move(release))) {}
    ~Reclaimer() { list_.erase(own_); }
    Reclaimer(const Reclaimer&) = delete;
    Reclaimer& operator=(const Reclaimer&) = delete;

   private:
    std::list<std::function<void()>>& list_;
    std::list<std::function<void()>>::iterator own_;
  };

  /// Bytes left under the limit.
  [[nodiscard]] std::size_t available() const noexcept { return budget_->available(); }

  [[nodiscard]] MemorySpace space() const noexcept { return space_; }

 private:
  void check(std::size_t bytes);
  detail::Allocation take_bytes(std::size_t bytes);

  std::shared_ptr<Allocator> allocator_;
  MemorySpace space_;
  Stream stream_;
  Budget own_budget_;
  Budget* budget_;
  std::list<std::function<void()>> releases_;
};

}  // namespace warpmeans::core
