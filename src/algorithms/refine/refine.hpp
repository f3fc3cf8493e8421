// What follows the first Lloyd runs: a search for lower minima, within a counted budget.
//
// The budget counts rounds, never time, so every backend gets the same result. A small table is
// searched on the host by Hartigan's moves. A sweep or a large fit is searched by Lloyd on a
// coreset, and anything else by Lloyd on all rows. One Lloyd run on all rows finishes the result.
#pragma once

#include <cstdint>
#include <vector>

#include "algorithms/lloyd/lloyd.hpp"

namespace warpmeans::core {

enum class Effort : std::uint8_t { full, brief };

/// Searches from each of `solutions`, which are ordered by k. A solution is replaced only by a
/// Lloyd run on all rows under `rule` that ends at a lower inertia, and keeps its count of
/// iterations.
void refine(Dataset& data, std::vector<Solution>& solutions, const StopRule& rule,
            std::uint64_t seed, Effort effort = Effort::full);

/// Replaces each solution whose inertia is above that of the one before it, which has fewer
/// clusters.
void make_monotone(Dataset& data, std::vector<Solution>& solutions, const StopRule& rule);

}  // namespace warpmeans::core
