#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cuda/platform/context.hpp"
#include "backends/rows.hpp"

namespace warpmeans::cuda {

/// By model and row of one block: the label that the sums hold the row under, and a bit that is set
/// if it may have another. At first no row is summed, and all are marked.
struct SummedRows {
  SummedRows(const Context& context, int models)
      : labels(context.all_bits_set<std::int32_t>(models * context.rows.count)),
        moved(context.all_bits_set<std::uint32_t>(models * moved_words(context.rows.count))) {}

  Buffer<std::int32_t> labels;
  Buffer<std::uint32_t> moved;
};

/// The exact sums of some models' clusters. They start empty.
class ClusterSums {
 public:
  ClusterSums(const Context& context, const core::RowFormat& format, int models,
              std::int64_t clusters, int max_k);

  static std::size_t model_bytes(const core::RowFormat& format, int k);

  void clear(const Context& context);

  /// Queues the kernel that takes the moved rows from one sum to the other.
  void accumulate(const Context& context, const Pass& pass, SummedRows& rows) const;

  /// Adds the sums of all clusters to their slabs on the host. Blocks.
  void add_to_host(const Context& context, const SumTable& table, std::int64_t* slabs) const;

  [[nodiscard]] const Sums& view() const { return view_; }

 private:
  int max_k_;
  Buffer<std::int64_t> limbs_;
  Buffer<std::int64_t> sizes_;
  Buffer<std::int32_t> occupied_;
  Sums view_;
};

}  // namespace warpmeans::cuda
