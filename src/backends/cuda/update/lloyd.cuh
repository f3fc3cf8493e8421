#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/cuda/assign/labeler.cuh"
#include "backends/cuda/model_set.hpp"
#include "backends/cuda/platform/context.hpp"
#include "backends/cuda/update/cluster_sums.cuh"
#include "kernels/common/update/sum_table.hpp"

namespace warpmeans::cuda {

/// What only a batch that iterates needs: the exact sums and the rows' bounds. Its functions queue
/// kernels and do not wait.
class LloydState {
 public:
  LloydState(const Context& context, const ModelSet& models, SumLayout layout);

  static std::size_t model_bytes(const Rows& rows, int k, SumLayout layout);

  /// Fills in what the screens keep up besides the labels.
  void track(Labels& labels);

  /// Moves the rows whose labels changed from one sum to the other.
  void accumulate(const Context& context, const Pass& pass) const {
    sums_.accumulate(context, pass);
  }

  /// As for a core::PartBatch.
  void add_sums(const Context& context, const SumTable& table, int model,
                std::int64_t* slabs) const;

  /// Has the updates from now on take these slabs in place of the batch's own sums.
  void load_totals(const Context& context, const SumTable& table, const std::int64_t* slabs);

  void update(const Context& context, const Labeler& labeler, const StopRule& rule);

  void refill(const Context& context, Pass pass, int model, std::span<const std::int64_t> rows,
              std::span<const std::int32_t> clusters) const;

  /// By cluster, on the card.
  [[nodiscard]] const std::int32_t* sizes() const { return sums_.view().sizes; }

 private:
  const ModelSet& models_;
  ClusterSums sums_;
  Buffer<float> bounds_;
  Buffer<float> drifts_;
  Buffer<double> means_;
  Buffer<double> shifts_;
  Buffer<UpdateNotes> notes_;
  /// What an update reads: `sums_`, or the totals in these buffers.
  Sums totals_;
  Buffer<std::int64_t> total_limbs_;
  Buffer<std::int32_t> total_counts_;
};

}  // namespace warpmeans::cuda
