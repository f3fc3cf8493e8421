#pragma once

#include <memory>

#include "backends/columns.hpp"
#include "backends/cuda/platform/context.hpp"

namespace warpmeans::cuda {

/// Copies host `points` to the card.
std::unique_ptr<core::Columns> make_columns(const Context& context, const AnyMatrix& points);

}  // namespace warpmeans::cuda
