// One silhouette pass on the CPU: the distances from the scored rows to all rows, computed once for
// all the labelings that share them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/backend.hpp"
#include "backends/cpu/silhouette/labels.hpp"
#include "kernels/common/rows.hpp"
#include "kernels/common/silhouette/scaling.hpp"
#include "runtime/thread_pool.hpp"

namespace warpmeans::cpu::scoring {

struct SilhouetteOutput {
  /// Null, or one score per row.
  double* scores;
  core::SilhouetteSums* sums;
};

struct SilhouettePass {
  const Rows& rows;
  Metric metric;
  core::ThreadPool& threads;
  core::Memory& memory;
  /// What the pass may take for tiles and sums, if the limit allows.
  std::size_t scratch_bytes;
  const PassLabels& labels;
  /// By labeling of the pass.
  std::span<const SilhouetteOutput> outputs;
};

/// Scores every row in float32. Lists those that need float64 instead at the front of `untrusted`,
/// which has room for all, and returns how many there are.
std::int64_t score_in_float32(const SilhouettePass& pass, Scaling scaling, std::int32_t* untrusted);

void score_in_float64(const SilhouettePass& pass, std::span<const std::int32_t> rows);

/// `Scorer::add_distances` for the rows of a pass that is not by cluster. It needs no outputs.
void add_sums(const SilhouettePass& pass, const core::DistanceJob& job, std::span<double> sums);

}  // namespace warpmeans::cpu::scoring
