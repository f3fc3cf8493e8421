// Moving mini-batch centers that are of little use to where they are needed.
#pragma once

#include <cstdint>

#include "core/minibatch_averages.hpp"

namespace warpmeans::core {

/// Merges clusters that are of little use into their neighbors, and splits clusters of high inertia
/// with the centers that this frees. `batch` is the last one absorbed, and `ratio` the reassignment
/// ratio.
void revive(Dataset& data, MiniBatchState& state, const BatchFigures& batch, double ratio,
            std::uint64_t key);

}  // namespace warpmeans::core
