// Figures of the clusters that given labels make.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/backend.hpp"
#include "backends/cpu/context.hpp"

namespace warpmeans::cpu {

void add_sums(const Context& context, const SumTable& table, const std::int32_t* labels, int k,
              std::int64_t* slabs);

void add_scatter(const Context& context, const std::int32_t* labels, const core::Centers& centers,
                 ScatterSums* totals);

}  // namespace warpmeans::cpu
