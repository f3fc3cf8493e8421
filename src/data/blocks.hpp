// The rows of a call as blocks. A rank's rows are one resident block, or many that are streamed in
// each pass. Rows are numbered as in one process: in rank order, and among those in use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "backends/backend.hpp"

namespace warpmeans::core {

/// Where a block lies.
struct Extent {
  /// Among this rank's blocks.
  std::size_t index;
  /// Its positions in this rank's input.
  RowRange input;
  /// The numbers of its rows in use.
  RowRange rows;
};

/// Functions marked "together" are called on all ranks.
class Blocks {
 public:
  using Use = std::function<void(const Extent&, Block&)>;

  /// Together. Throws InvalidData for the first value that cannot be used. The check is skipped for
  /// rows that are `known` to occupy those bits. The references outlive the blocks.
  Blocks(Backend& backend, const MemoryPlan& plan, const Ranks& ranks, const AnyMatrix& points,
         Metric metric, std::optional<BitRange> known);

  /// Together. Checks the weights, and leaves out the rows of weight 0. Returns what a weight of 1
  /// in a block stands for.
  double weigh(const AnyMatrix& weights);

  /// Calls `use` for each of this rank's blocks that has rows in use and is `wanted`, in order.
  void for_each(const Use& use, const std::function<bool(const Extent&)>& wanted = {});

  /// The same for every block, whatever the weights of its rows, with the memory space of its
  /// values.
  void for_each_input(const std::function<void(const Extent&, Block&, MemorySpace)>& use);

  /// This rank's block if it is resident and has rows in use, and otherwise null.
  [[nodiscard]] Block* resident() const {
    return !feed_ && own_rows().size() > 0 ? blocks_.front().get() : nullptr;
  }

  [[nodiscard]] const std::vector<Extent>& extents() const { return extents_; }
  [[nodiscard]] const RowFormat& format() const { return format_; }
  [[nodiscard]] const AnyMatrix& points() const { return points_; }

  /// The caller's weights and their plan, if there are any.
  [[nodiscard]] const AnyMatrix& weights() const { return weights_; }
  [[nodiscard]] const WeightPlan& weight_plan() const { return weight_plan_; }

  /// Whether the rows are streamed from the host, where single ones can be read without a block.
  [[nodiscard]] bool streamed_from_host() const {
    return feed_ && points_.space == MemorySpace::host;
  }

  /// Each rank's first row in use, and then their number.
  [[nodiscard]] const RowList& rank_starts() const { return rank_starts_; }
  [[nodiscard]] RowRange own_rows() const {
    return {rank_starts_[ranks_.rank()], rank_starts_[ranks_.rank() + 1]};
  }

  /// The rows of the input on all ranks, and on those before this one.
  [[nodiscard]] std::int64_t input_rows() const { return input_rows_; }
  [[nodiscard]] std::int64_t first_position() const { return first_position_; }

  /// Whether exact sums need `carry_limbs` after each block.
  [[nodiscard]] bool needs_carries() const { return input_rows_ > max_block_rows; }

 private:
  using UseValues = std::function<void(const Extent&, Block&, const AnyMatrix&)>;

  void number_rows();
  void check_values(std::optional<BitRange> known);
  void visit(const std::function<bool(const Extent&)>& wanted, const UseValues& use);
  void reload(const Extent& extent, Block& block, const AnyMatrix& values);
  void drop_idle_copies();

  Backend& backend_;
  const MemoryPlan& plan_;
  const Ranks& ranks_;
  AnyMatrix points_;
  Metric metric_;
  RowFormat format_;
  AnyMatrix weights_;
  WeightPlan weight_plan_{};
  /// Null unless the rows are streamed.
  std::unique_ptr<Feed> feed_;
  std::vector<Extent> extents_;
  /// By extent. Empty unless blocks last.
  std::vector<std::unique_ptr<Block>> blocks_;
  /// The block that was visited last, unless that visit is over.
  const Block* busy_ = nullptr;
  std::optional<Memory::Reclaimer> reclaimer_;
  /// By extent, for the blocks of a source that last.
  std::vector<std::uint64_t> checksums_;
  RowList rank_starts_;
  std::int64_t input_rows_ = 0;
  std::int64_t first_position_ = 0;
};

}  // namespace warpmeans::core
