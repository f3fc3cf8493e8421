#include "runtime/thread_pool.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>
#include <exception>

#include "runtime/arena.hpp"

namespace warpmeans::core {

struct ThreadPool::Arena {
  std::shared_ptr<tbb::task_arena> threads;
};

ThreadPool::ThreadPool(int threads, core::Monitor& monitor)
    : size_(threads > 0 ? threads : tbb::info::default_concurrency()), monitor_(monitor) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::run(std::int64_t items, int workers,
                     const std::function<void(std::int64_t, int)>& body) {
  workers = static_cast<int>(std::min<std::int64_t>(workers, items));
  if (workers > 1 && !arena_) arena_ = std::make_unique<Arena>(Arena{open_arena(size_)});
  if (workers <= 1 || !arena_->threads) {
    for (std::int64_t item = 0; item < items; ++item) {
      monitor_.poll();
      body(item, 0);
    }
    return;
  }

  // Each worker starts on its own stretch of items, which keeps them in its cache from one pass
  // to the next, and then helps with the others' stretches.
  struct alignas(64) Stretch {
    std::atomic<std::int64_t> taken{0};
  };
  const auto stretches = std::make_unique<Stretch[]>(workers);
  std::atomic<bool> failed{false};
  const auto work = [&](int worker) {
    try {
      for (int turn = 0; turn < workers; ++turn) {
        const int owner = (worker + turn) % workers;
        const std::int64_t first = items * owner / workers;
        const std::int64_t end = items * (owner + 1) / workers;
        for (std::int64_t item = 0; (item = first + stretches[owner].taken++) < end && !failed;) {
          monitor_.poll();
          body(item, worker);
        }
      }
    } catch (...) {
      failed = true;
      throw;
    }
  };
  arena_->threads->execute([&] {
    // The context hands the caller's floating-point modes to the other threads.
    tbb::task_group_context context(tbb::task_group_context::isolated,
                                    tbb::task_group_context::fp_settings);
    tbb::parallel_for(0, workers, work, tbb::simple_partitioner(), context);
  });
}

}  // namespace warpmeans::core
