#pragma once

#include <memory>

#include "backends/block.hpp"
#include "backends/cuda/platform/context.hpp"

namespace warpmeans::cuda {

/// The context has no rows yet. Host `values` are copied to the card when the block is loaded.
std::unique_ptr<core::Block> make_block(const Context& context, const AnyMatrix& values);

}  // namespace warpmeans::cuda
