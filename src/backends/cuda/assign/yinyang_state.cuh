// Owns the buffers of Yinyang's group filter, for a `Labeler` that runs `screen_half`. The bounds
// are derived in kernels/cuda/assign/yinyang/group_bound.cuh.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cuda/model_set.hpp"
#include "backends/cuda/platform/context.hpp"
#include "kernels/cuda/assign/screens.cuh"

namespace warpmeans::cuda {

/// An order of the centers in which neighbors share a group, each row's bounds, and the sorted list
/// of active rows.
class YinyangState {
 public:
  /// The most groups for each model within the plan, the promised memory and the call's limit, with
  /// `reserve` bytes to spare. 0 if that is too few to be of use.
  static int groups_that_fit(const Context& context, const ModelSet& models, const HalfRows& copy,
                             std::size_t reserve);

  YinyangState(const Context& context, const ModelSet& models, int max_groups);

  /// Gives `screen` the order and the bounds. Call it before `copy_centers`, which follows the
  /// order.
  void attach(HalfScreen& screen) const;

  /// Queues the kernels that list the active rows of a pass.
  [[nodiscard]] SortedRows sort(const Context& context, const Pass& pass,
                                const HalfScreen& screen) const;

 private:
  void order(const Context& context, const ModelSet& models);

  YinyangGroups groups_;
  SortedRows sorted_;
  Buffer<std::int32_t> positions_;
  Buffer<std::int32_t> labels_;
  Buffer<FilterPayoff> payoffs_;
  Buffer<float> drifts_;
  Buffer<unsigned> moves_;
  Buffer<float> center_drifts_;
  Buffer<UpperBound> upper_bounds_;
  Buffer<__half> lower_bounds_;
  Buffer<SortedRows::Keys> keys_;
  Buffer<std::int32_t> list_;
};

}  // namespace warpmeans::cuda
