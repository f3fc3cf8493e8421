#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>

#include "runtime/monitor.hpp"

namespace warpmeans::core {

/// One call's threads.
class ThreadPool {
 public:
  /// 0 threads means every core.
  ThreadPool(int threads, core::Monitor& monitor);
  ~ThreadPool();

  /// The number of workers, as asked for, even if there are fewer cores to run them.
  [[nodiscard]] int size() const { return size_; }

  /// How many workers `operations` (roughly, arithmetic on single values) are worth waking.
  [[nodiscard]] int workers_for(double operations) const {
    return static_cast<int>(std::clamp(operations / 2e5, 1.0, static_cast<double>(size_)));
  }

  /// Calls body(item, worker) for each item below `items`, on workers 0 to `workers` - 1. A worker
  /// runs one item at a time, so it can own scratch memory. Cancellation is checked between items:
  /// keep each well under 50 ms.
  void run(std::int64_t items, int workers, const std::function<void(std::int64_t, int)>& body);

 private:
  struct Arena;

  int size_;
  core::Monitor& monitor_;
  std::unique_ptr<Arena> arena_;
};

}  // namespace warpmeans::core
