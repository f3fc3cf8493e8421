#pragma once

#include <cstdint>
#include <memory>

#include "backends/cuda/platform/context.hpp"
#include "backends/feed.hpp"

namespace warpmeans::cuda {

/// Copies the next stretch of `task`'s host rows to the card while kernels work on this one. It
/// takes room for two stretches from the context's memory, and as much pinned host memory. The
/// card must stay current while the feed exists.
std::unique_ptr<core::Feed> make_feed(const Context& context, const core::Task& task,
                                      std::int64_t chunk_rows);

}  // namespace warpmeans::cuda
