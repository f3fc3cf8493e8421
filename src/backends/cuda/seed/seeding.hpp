// Rounds of greedy k-means++ on a card. kernels/common/seed/seed_round.hpp defines a round.
#pragma once

#include <span>
#include <vector>

#include "backends/backend.hpp"
#include "backends/cuda/platform/context.hpp"

namespace warpmeans::cuda {

/// The rows that `rule` pools for one model of a labeled batch. Blocks.
core::RowList draw_pool(const Context& context, const Pass& pass, int model, const SeedRound& rule);

/// Runs rounds[m] for each model m of a labeled batch, and returns the rows adopted. Blocks.
std::vector<core::RowList> run_seed_rounds(const Context& context, const Pass& pass,
                                           std::span<const SeedRound> rules);

}  // namespace warpmeans::cuda
