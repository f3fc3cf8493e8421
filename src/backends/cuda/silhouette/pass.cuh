// One silhouette pass on a card: the distances from the scored rows to all rows, computed once for
// all the labelings that share them. kernels/cuda/silhouette/layout.cuh has the overview.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cuda/platform/context.hpp"
#include "backends/cuda/silhouette/labels.hpp"
#include "kernels/cuda/silhouette/layout.cuh"

namespace warpmeans::cuda::scoring {

/// Its pointers, and those of a scaling, are to the card's memory.
struct SilhouettePass {
  const Context& context;
  const PassLabels& labels;
  std::size_t scratch_bytes;
  /// The context's rows, or queries.
  Rows scored;
  const std::int64_t* sample;
  /// Null for queries.
  Output* outputs;
};

/// Scores the whole sample in float32, and then in float64 the members that need it.
void score(const SilhouettePass& pass, Scaling scaling, std::int64_t scored);

/// Adds to `totals`, slots x queries, for a pass that is not by cluster.
void add_sums(const SilhouettePass& pass, Scaling scaling, bool in_float64, double* totals);

}  // namespace warpmeans::cuda::scoring
