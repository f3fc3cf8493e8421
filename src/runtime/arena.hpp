// oneTBB arenas whose workers are known to start.
//
// oneTBB starts workers lazily, often from another worker, where a refusal by the system ends the
// process. So workers are tried before an arena may ask for them, and then started at once.
#pragma once

#include <oneapi/tbb/task_arena.h>

#include <memory>

namespace warpmeans::core {

/// An arena for up to `threads` threads, counting the caller. Null if no worker can be had.
std::shared_ptr<tbb::task_arena> open_arena(int threads);

}  // namespace warpmeans::core
