// Changing the number of centers, to make a new start from a solution.
#pragma once

#include <cstdint>
#include <utility>

#include "algorithms/lloyd/lloyd.hpp"

namespace warpmeans::core {

/// The most centers that one call of `reshape` should add or remove.
inline constexpr std::int32_t longest_reshape = 64;

/// The values on either side of a center's `middle` that a split gives its two halves. They are
/// held to what a center of `data` may be.
std::pair<double, double> straddle(const Dataset& data, double middle, double step);

/// A start of k centers, which is half to twice as many as `from` has. Centers are added by
/// splitting clusters of high inertia, and removed by merging pairs whose union raises it little.
/// `key` varies the choice.
Centers reshape(Dataset& data, const Solution& from, std::int32_t k, std::uint64_t key);

/// Renumbers the clusters: largest weight first, ties to the center that is lower in the first
/// column that differs. A row that ties between centers may now belong to another of them.
void number_canonically(Solution& solution);

}  // namespace warpmeans::core
