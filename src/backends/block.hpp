// Consecutive rows that a backend has at hand: all those of a call, a streamed chunk, or a rank's
// share. A block cannot tell which. Its rows count from 0, and its figures are exact sums, which
// add up over blocks and ranks in any order. Each call that returns values has waited for its work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "backends/models.hpp"
#include "kernels/common/update/scatter.hpp"
#include "kernels/common/weight_plan.hpp"
#include "warpmeans/buffer.hpp"

namespace warpmeans::core {

class Scorer;

class Block {
 public:
  virtual ~Block() = default;

  /// Comes first, and again after `unload`: measures the rows' lengths for cosine. Unless the
  /// values are `trusted`, it also checks them, and only then does the result mean anything.
  virtual ValueSurvey load(bool trusted) = 0;

  /// While other blocks take their turns: frees the rows' lengths and weights, unless they fit.
  virtual void unload(std::size_t /*kept_bytes*/) {}

  /// Drops optional copies of the rows unless `bytes` are available beside them.
  virtual void make_way(std::size_t /*bytes*/) {}

  /// `weights` is one column, on the host or beside the rows.
  virtual WeightSurvey survey_weights(const AnyMatrix& weights) = 0;

  /// Narrows the rows in use to those of positive weight. It follows each `load`.
  virtual void weigh(const AnyMatrix& weights, const WeightPlan& plan) = 0;

  /// The values of some rows, scaled for cosine and not rounded.
  virtual Centers read_rows(std::span<const std::int64_t> rows) = 0;

  /// Copies some rows as they are stored, row-major, to the executor's memory.
  virtual void copy_rows(std::span<const std::int64_t> rows, std::byte* target) = 0;

  virtual RowList positions(std::span<const std::int64_t> rows) = 0;

  /// For unequal weights: those of some rows, scaled by the WeightPlan.
  virtual std::vector<double> read_weights(std::span<const std::int64_t> rows) = 0;

  /// For unequal weights: the `count` rows of highest `draw_priority`, ties to the lowest row.
  virtual RowList draw_rows(std::uint64_t key, std::int64_t count) = 0;

  /// `models` and `plan.sums` come from the block's own backend. One assigner exists at a time.
  virtual std::unique_ptr<Assigner> assigner(ModelSet& models, const AssignerPlan& plan) = 0;

  virtual std::unique_ptr<Scorer> scorer() = 0;

  // These two serve every row of the input, whatever its weight, and write to the memory space
  // that the block's values were given in. No assigner exists.

  /// The labels for a set of one model.
  virtual void predict(ModelSet& model, std::int32_t* labels) = 0;

  /// n x k square roots of the canonical distances, rounded to the output type.
  virtual void transform(const Centers& centers, void* distances) = 0;

  // For these two, labels are contiguous and run from 0 to k - 1, and the sums are on the host.

  /// Adds each row, times its weight, to its cluster's slab of `format.table()`.
  virtual void add_sums(const RowFormat& format, const Labeling& labeling, int k,
                        std::int64_t* slabs) = 0;

  /// Adds how each row lies about its cluster's center.
  virtual void add_scatter(const Labeling& labeling, const Centers& centers, ScatterSums* sums) = 0;
};

}  // namespace warpmeans::core
