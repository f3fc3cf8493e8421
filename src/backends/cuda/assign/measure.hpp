// Passes that measure canonical distances and need no screen. Each blocks.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/backend.hpp"
#include "backends/cuda/platform/context.hpp"

namespace warpmeans::cuda {

/// Each model's inertia under its current labels.
std::vector<ExactSum> measure_inertias(const Context& context, Pass pass);

core::RowList farthest_rows(const Context& context, Pass pass, int model, std::int64_t count);

core::RowList draw_rows(const Context& context, std::uint64_t key, std::int64_t count);

/// `distances` is where the input lives.
void transform(const Context& context, const core::Centers& centers, void* distances);

}  // namespace warpmeans::cuda
