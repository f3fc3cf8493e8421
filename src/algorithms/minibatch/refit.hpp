// Catching a mini-batch fit that has missed far rows or misplaced centers.
//
// Its seeds come from a plain sample, its passes may be cut off, and it is not refined. But the
// clusters' figures show afterward when that has cost much, and the fit then starts again on a
// coreset.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "algorithms/lloyd/lloyd.hpp"
#include "algorithms/minibatch/pass.hpp"
#include "warpmeans/minibatch.hpp"

namespace warpmeans::core {

/// What the steps of a fit have seen.
struct Evidence {
  /// How the rows of the closing steps lay about their centers.
  std::vector<Scatter> clusters;
  /// Whether a batch cost far more than the one before. A far row may then have dragged a center
  /// off, too late for the others to make up for it.
  bool jolted = false;
  /// Whether the closing steps showed misplaced centers.
  bool misplaced = false;
  /// The last batch's inertia per weight.
  double last_cost = std::numeric_limits<double>::infinity();

  void note(const BatchFigures& batch) {
    const double cost = batch.inertia / batch.weight;
    // The cost of a few rows varies that much by chance.
    jolted = jolted || (cost > 4 * last_cost && batch.rows >= 32);
    last_cost = cost;
  }
};

/// Whether uniting some clusters and splitting as many others is likely to save much of the
/// inertia. It takes no pass.
bool has_misplaced_centers(Dataset& data, const Centers& centers,
                           std::span<const Scatter> clusters);

/// Centers that should be much better than those of `rough`, if there are any. `batch` is finished
/// and has the centers of `rough`; it may be ended.
std::optional<Centers> refit_if_poor(Dataset& data, std::unique_ptr<Batch>& batch, Solution rough,
                                     const Evidence& seen, const MiniBatchOptions& options);

}  // namespace warpmeans::core
