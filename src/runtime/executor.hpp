// Where the work of one public call runs: its memory, its queue and its threads.
#pragma once

#include <cfenv>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "runtime/memory.hpp"
#include "runtime/monitor.hpp"
#include "runtime/ranks.hpp"
#include "runtime/thread_pool.hpp"
#include "warpmeans/device.hpp"
#include "warpmeans/view.hpp"

namespace warpmeans::core {

/// What an executor is made for. `budget` and `monitor` outlive it.
struct Task {
  /// The call's input, which on a card decides the ordinal unless `device` names one.
  AnyMatrix points;
  Device device;
  Budget* budget;
  Monitor* monitor;
};

/// As it stands, the host. A card overrides the virtual functions.
class Executor {
 public:
  explicit Executor(const Task& task)
      : Executor(task, task.device.allocator() ? task.device.allocator() : host_allocator(),
                 MemorySpace::host, nullptr) {}
  virtual ~Executor() = default;

  [[nodiscard]] Memory& memory() { return memory_; }
  [[nodiscard]] Monitor& monitor() { return monitor_; }
  [[nodiscard]] ThreadPool& threads() { return threads_; }

  /// Memory for a result, which may outlive the executor.
  virtual detail::Allocation allocate_result(std::size_t bytes, MemorySpace /*space*/) {
    return memory_.take_result(bytes);
  }

  /// Copies between the host and the executor's memory, or within either, and waits for the copy.
  virtual void copy(void* target, const void* source, std::size_t bytes) {
    detail::copy_to_host(target, source, bytes, MemorySpace::host);
  }

  /// Called on all ranks if all run on cards. Returns whether `sum_over_cards` works, alike on all.
  virtual bool link_cards(const Ranks& /*ranks*/) { return false; }

  /// Queues an all-reduce of some of the card's memory. All ranks are known to do the same.
  virtual void sum_over_cards(const Ranks& /*ranks*/, std::span<std::int64_t> /*words*/) {}

 protected:
  Executor(const Task& task, std::shared_ptr<Allocator> allocator, MemorySpace space, Stream stream)
      : memory_(std::move(allocator), space, stream, task.budget),
        monitor_(*task.monitor),
        threads_(task.device.threads(), monitor_) {}

 private:
  Memory memory_;
  Monitor& monitor_;
  ThreadPool threads_;
};

/// Holds the default floating-point modes for one call. A program built with -ffast-math flushes
/// tiny values to zero, which would change bits.
class DefaultFloatModes {
 public:
  DefaultFloatModes() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatModes() { std::fesetenv(&callers_); }
  DefaultFloatModes(const DefaultFloatModes&) = delete;
  DefaultFloatModes& operator=(const DefaultFloatModes&) = delete;

 private:
  std::fenv_t callers_{};
};

}  // namespace warpmeans::core
