#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "backends/backend.hpp"
#include "backends/cpu/context.hpp"
#include "backends/cpu/update/cluster_sums.hpp"
#include "kernels/cpu/assign/screen.hpp"

namespace warpmeans::cpu {

/// Centers in the kernels' layout.
Buffer<double> pad_centers(const Context& context, const core::Centers& centers);

/// One set of centers, and what the passes over the rows keep for it.
struct Model {
  Model(const Context& context, const core::Centers& start)
      : k(static_cast<int>(start.size() / context.rows.cols)),
        stride(padded(context.rows.cols)),
        centers(pad_centers(context, start)),
        shifts(k, -1.0) {}

  [[nodiscard]] double* center(std::int64_t cluster) { return centers.data() + cluster * stride; }

  int k;
  std::int64_t stride;
  Buffer<double> centers;
  /// Each center's squared shift since the last pass, or -1 if it has not moved.
  std::vector<double> shifts;
  Status status;

  /// `own_labels`, or the caller's memory.
  std::int32_t* labels = nullptr;
  Buffer<std::int32_t> own_labels;
  /// Whether the rows have labels, and whether those are the nearest of today's centers.
  bool labeled = false;
  bool current = false;
  /// Only while iterating.
  std::optional<ClusterSums> sums;
  /// During an update from the sums of more rows than these: its slabs of them.
  const std::int64_t* totals = nullptr;

  // The Labeler's part. See LabelJob.
  /// A copy of the labels in the order of the panels, if the rows are grouped.
  Buffer<std::int32_t> grouped_labels;
  Buffer<Word> codes;
  /// If true, `codes` holds nothing yet, even for the centers that have not moved.
  bool codes_fresh = true;
  Buffer<float> drift;
  Buffer<float> bound_gaps;
  bool gaps_fresh = true;
  bool measure_gaps = true;
};

}  // namespace warpmeans::cpu
