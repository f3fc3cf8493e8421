#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cuda/platform/context.hpp"
#include "kernels/common/update/sum_table.hpp"

namespace warpmeans::cuda {

/// The exact sums of some models' clusters. They start empty, with every row marked as moved.
class ClusterSums {
 public:
  ClusterSums(const Context& context, int models, std::int64_t clusters, int max_k,
              SumLayout layout);

  static std::size_t model_bytes(const Rows& rows, int k, SumLayout layout);

  /// Queues the kernel that takes the moved rows from one sum to the other.
  void accumulate(const Context& context, const Pass& pass) const;

  /// Adds the sums of all clusters to their slabs on the host. Blocks.
  void add_to_host(const Context& context, const SumTable& table, std::int64_t* slabs) const;

  [[nodiscard]] const Sums& view() const { return view_; }

  /// For `Labels::moved`.
  [[nodiscard]] std::uint32_t* moved() { return moved_.data(); }

 private:
  int max_k_;
  Buffer<std::int64_t> limbs_;
  Buffer<std::int32_t> sizes_;
  Buffer<std::int32_t> occupied_;
  Buffer<std::int32_t> summed_;
  Buffer<std::uint32_t> moved_;
  Sums view_;
};

}  // namespace warpmeans::cuda
