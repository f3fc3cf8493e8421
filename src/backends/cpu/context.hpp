#pragma once

#include "kernels/common/rows.hpp"
#include "runtime/memory.hpp"
#include "runtime/thread_pool.hpp"

namespace warpmeans::cpu {

/// What every pass over a block needs. The pointers in `rows` may change from one pass to the next.
struct Context {
  const Rows& rows;
  core::ThreadPool& threads;
  core::Memory& memory;
};

/// The workers that labeling some rows is worth, for `models` models of `centers` centers in all.
inline int useful_workers(const core::ThreadPool& threads, std::int64_t rows, int cols,
                          std::int64_t centers, std::size_t models) {
  const double visits = static_cast<double>(centers) / 8 + static_cast<double>(models);
  return threads.workers_for(static_cast<double>(rows) * (cols + 8) * visits);
}

}  // namespace warpmeans::cpu
