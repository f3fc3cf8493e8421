// The step of `partial_fit`, whose chunks may come in any order.
//
// Rows are not kept, so the state stands for all that were seen: no weight ever fades. Each cluster
// sums up what its rows have cost beyond the usual, less an allowance for noise (Page's CUSUM
// test). On shuffled rows that drift stays near 0. Where it grows, the batch gets centers of its
// own, and Ward's method brings them and the old ones back to k.
#pragma once

#include <cstdint>

#include "algorithms/minibatch/averages.hpp"

namespace warpmeans::core {

struct StreamStep {
  /// For the centers that the batch met.
  BatchFigures batch;
  /// False if the clusters have been rearranged since.
  bool steady;
};

/// Adds a batch to the state. Unless `may_move`, every center stays with its cluster.
StreamStep take_from_stream(MiniBatchState& state, const BatchRows& rows, bool may_move,
                            std::uint64_t key);

}  // namespace warpmeans::core
