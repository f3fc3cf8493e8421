#pragma once

#include <cstdint>
#include <memory>

#include "backends/cuda/platform/context.hpp"
#include "backends/feed.hpp"

namespace warpmeans::cuda {

/// Copies the next block of host rows to the card while kernels work on this one. It takes memory
/// for two blocks from the context, and as much pinned host memory. The card must stay current
/// while the feed exists.
std::unique_ptr<core::Feed> make_feed(const Context& context, const AnyMatrix& points,
                                      std::int64_t block_rows, int threads);

}  // namespace warpmeans::cuda
