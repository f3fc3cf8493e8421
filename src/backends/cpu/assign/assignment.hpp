#pragma once

#include <cstdint>

#include "backends/cpu/model_set.hpp"
#include "backends/cpu/update/cluster_sums.hpp"
#include "kernels/cpu/assign/screen.hpp"

namespace warpmeans::cpu {

/// What the passes over one block keep for one model.
struct Assignment {
  Assignment(Model& of, std::int32_t* target) : model(of), k(of.k), labels(target) {}

  /// Whether the labels are the nearest of the model's present centers.
  [[nodiscard]] bool current() const { return labeled && !refilled && seen_moves == model.moves; }

  Model& model;
  int k;
  std::int32_t* labels;
  /// Only while iterating.
  const ClusterSums* sums = nullptr;
  bool labeled = false;
  bool refilled = false;
  /// `Model::moves` at the last pass.
  std::int32_t seen_moves = 0;

  // The rest is the Labeler's, and LabelJob explains it.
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
