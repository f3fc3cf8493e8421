#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/common/rows.hpp"
#include "runtime/memory.hpp"
#include "runtime/thread_pool.hpp"

namespace warpmeans::cpu {

/// As core::Columns::select.
std::vector<double> order_statistics(const Rows& rows, core::ThreadPool& threads,
                                     core::Memory& memory, std::span<const std::int64_t> ranks);

}  // namespace warpmeans::cpu
