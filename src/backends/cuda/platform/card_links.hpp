// Sums from card to card. All ranks call each function together.
#pragma once

#include <cstdint>
#include <span>

#include "backends/cuda/platform/context.hpp"
#include "runtime/ranks.hpp"

namespace warpmeans::cuda {

/// Whether `sum_over_cards` works, alike on all ranks: each has a card of its own and the same
/// NCCL, and that starts. The communicator keeps the links, or their lack, until a card changes.
bool link_cards(const Context& context, const core::Ranks& ranks);

/// Queues an all-reduce on the context's stream, and does not wait for it. If that fails on any
/// rank, all give up their links and throw.
void sum_over_cards(const Context& context, const core::Ranks& ranks,
                    std::span<std::int64_t> words);

}  // namespace warpmeans::cuda
