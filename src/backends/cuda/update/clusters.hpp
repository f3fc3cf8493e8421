// Figures of the clusters that given labels make. Each function blocks.
#pragma once

#include <cstdint>

#include "backends/block.hpp"
#include "backends/cuda/platform/context.hpp"

namespace warpmeans::cuda {

/// `slabs` and `totals` are on the host.
void add_sums(const Context& context, const core::RowFormat& format, const core::Labeling& labeling,
              int k, std::int64_t* slabs);

void add_scatter(const Context& context, const core::Labeling& labeling,
                 const core::Centers& centers, ScatterSums* totals);

}  // namespace warpmeans::cuda
