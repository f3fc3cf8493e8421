// Moving mini-batch centers that are of little use to where they are needed.
#pragma once

#include <algorithm>
#include <cstdint>

#include "algorithms/minibatch/averages.hpp"

namespace warpmeans::core {

/// How much of a cluster's spread a split is likely to save. Halving a round cluster in d columns
/// saves 0.64 / d of it. One that is wider than usual may hold two groups, and save the difference
/// too.
inline double likely_split_gain(double spread, double usual_spread, int cols) {
  return 0.64 * spread / cols + std::max(0.0, spread - usual_spread);
}

/// Merges clusters that are of little use into their neighbors, and splits clusters of high inertia
/// with the centers that this frees. `batch` is the last one absorbed, and `ratio` the reassignment
/// ratio.
void revive(Dataset& data, MiniBatchState& state, const BatchFigures& batch, double ratio,
            std::uint64_t key);

}  // namespace warpmeans::core
