// The moving averages behind mini-batch centers. All of this is serial float64 on the host, so its
// bits are the same everywhere.
#pragma once

#include <cstdint>

#include "algorithms/minibatch/pass.hpp"
#include "data/dataset.hpp"
#include "warpmeans/minibatch.hpp"

namespace warpmeans::core {

inline int cols_of(const MiniBatchState& state) {
  return static_cast<int>(state.means.size() / state.weights.size());
}

/// Some rows of positive total weight, and their mean squared distance from a center.
struct RowSummary {
  const double* mean;
  double weight;
  double spread;
};

/// Adds rows to a cluster, in whose mean and spread they count `emphasis` times. Returns the share
/// that they have there.
double blend(MiniBatchState& state, std::int64_t cluster, const RowSummary& part,
             double emphasis = 1);

/// Averages that rest at `centers` and have no weight yet.
MiniBatchState averages_at(Centers centers, int cols);

/// The centers that the averages stand for.
Centers centers_of(const Dataset& data, const MiniBatchState& state);

/// Adds a batch to the averages. The t-th row visited counts in proportion to t^`forgetting`, so
/// they cover about the last 1 / (forgetting + 1) of the rows, however long the run turns out to
/// be, but no cluster fades below four rows. Returns the largest ratio of a mean's squared shift to
/// its cluster's spread.
double absorb(MiniBatchState& state, const BatchFigures& batch, int forgetting);

/// Throws InvalidData if the weight of all clusters has overflowed.
void check_total_weight(double total);

}  // namespace warpmeans::core
