#include "runtime/arena.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

namespace warpmeans::core {
namespace {

using Control = tbb::global_control;

/// How many more of `wanted` workers the system allows, found by starting threads of their size.
int startable(int wanted) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  // oneTBB's allocator takes a few megabytes for a worker. glibc reserves 64 MiB of addresses for
  // its heap, which count against RLIMIT_AS alone, as a guard does.
  pthread_attr_setstacksize(&attributes,
                            Control::active_value(Control::thread_stack_size) + (4 << 20));
  pthread_attr_setguardsize(&attributes, 64 << 20);
  std::vector<pthread_t> threads(wanted);
  std::mutex gate;
  const auto wait_at = [](void* closed) -> void* {
    const std::scoped_lock passed(*static_cast<std::mutex*>(closed));
    return nullptr;
  };
  int count = 0;
  gate.lock();
  while (count < wanted && pthread_create(&threads[count], &attributes, wait_at, &gate) == 0) {
    ++count;
  }
  gate.unlock();
  for (int i = 0; i < count; ++i) pthread_join(threads[i], nullptr);
  pthread_attr_destroy(&attributes);
  return count;
}

/// Makes oneTBB start the arena's workers now, before a call's buffers take their room.
void start(tbb::task_arena& arena, int workers) {
  using Clock = std::chrono::steady_clock;
  // Workers that are busy in the program's own arenas never arrive, but they have started.
  const auto deadline = Clock::now() + std::chrono::milliseconds(50);
  std::atomic<int> arrived{0};
  const auto meet = [&](int /*thread*/) {
    for (++arrived; arrived <= workers && Clock::now() < deadline;) std::this_thread::yield();
  };
  arena.execute([&] { tbb::parallel_for(0, workers + 1, meet, tbb::simple_partitioner()); });
}

bool is_limited(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/// The workers that this library has started in the process.
struct Pool {
  std::mutex mutex;
  int workers = 0;
  /// Has all of those workers, and places for several calling threads.
  std::shared_ptr<tbb::task_arena> shared;
};

Pool& pool() {
  // Never destroyed, since a call on a detached thread can outlive static objects.
  static Pool* const instance = [] {
    auto* made = new Pool;
    const auto unlock = [] { pool().mutex.unlock(); };
    pthread_atfork([] { pool().mutex.lock(); }, unlock, unlock);
    return made;
  }();
  return *instance;
}

}  // namespace

std::shared_ptr<tbb::task_arena> open_arena(int threads) {
  constexpr int callers = 16;
  // oneTBB prints a warning if an arena asks for more threads than it allows.
  const auto allowed = static_cast<int>(Control::active_value(Control::max_allowed_parallelism));
  const int wanted = std::min({threads, tbb::info::default_concurrency(), allowed}) - 1;
  if (wanted < 1) return nullptr;
  auto& [mutex, workers, shared] = pool();
  const std::scoped_lock lock(mutex);
  if (const int more = wanted > workers ? startable(wanted - workers) : 0; more > 0) {
    auto larger = std::make_shared<tbb::task_arena>(workers + more + callers, callers);
    start(*larger, workers + more);
    workers += more;
    shared = std::move(larger);
  }
  // The demands of separate arenas add up, which would start workers that were never tried.
  if (workers < wanted || is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)) return shared;
  return std::make_shared<tbb::task_arena>(wanted + 1);
}

}  // namespace warpmeans::core
