// Catching the far rows that a mini-batch fit has missed.
//
// Its seeds come from a plain sample, and its passes may be cut off. But the last pass labels every
// row, so the fit can tell afterward, and then starts again on a coreset.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "core/lloyd.hpp"
#include "core/minibatch_pass.hpp"
#include "warpmeans/minibatch.hpp"

namespace warpmeans::core {

/// What the steps of a fit have seen.
struct Evidence {
  /// How the rows of the closing steps lay about their centers.
  std::vector<Scatter> clusters;
  /// Whether a batch cost far more than the one before. A far row may then have dragged a center
  /// off, too late for the others to make up for it.
  bool jolted = false;
  /// The last batch's inertia per weight.
  double last_cost = std::numeric_limits<double>::infinity();

  void note(const BatchFigures& batch) {
    const double cost = batch.inertia / batch.weight;
    // The cost of a few rows varies that much by chance.
    jolted = jolted || (cost > 4 * last_cost && batch.rows >= 32);
    last_cost = cost;
  }
};

/// Centers that should serve far rows much better than those of `rough`, if there are any. `batch`
/// is finished and has the centers of `rough`; it may be ended.
std::optional<Centers> refit_for_far_rows(Dataset& data, std::unique_ptr<Batch>& batch,
                                          Solution rough, const Evidence& seen,
                                          const MiniBatchOptions& options);

}  // namespace warpmeans::core
