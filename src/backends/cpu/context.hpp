#pragma once

#include "kernels/common/rows.hpp"
#include "kernels/common/update/sum_table.hpp"
#include "runtime/memory.hpp"
#include "runtime/thread_pool.hpp"

namespace warpmeans::cpu {

/// What the parts of the CPU backend share during one call.
struct Context {
  Rows rows;
  SumTable table;
  core::ThreadPool& threads;
  core::Memory& memory;
};

}  // namespace warpmeans::cpu
