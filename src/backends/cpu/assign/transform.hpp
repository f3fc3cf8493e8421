#pragma once

#include "backends/backend.hpp"
#include "backends/cpu/context.hpp"

namespace warpmeans::cpu {

/// The Euclidean distance from each row to each center, in the rows' output type.
void transform(const Context& context, const core::Centers& centers, void* distances);

}  // namespace warpmeans::cpu
