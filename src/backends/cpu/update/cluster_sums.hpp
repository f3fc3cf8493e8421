#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/cpu/context.hpp"
#include "kernels/cpu/update/sums.hpp"

namespace warpmeans::cpu {

/// One model's exact sums. Small sets are copied per worker; large ones are shared under a lock per
/// cluster, where workers seldom meet.
class ClusterSums {
 public:
  struct Shape {
    int k;
    /// Rows times columns.
    std::int64_t values;
    int workers;
    /// How many run together.
    int models = 1;
  };

  ClusterSums(core::ThreadPool& threads, core::Memory& memory, const SumTable& table, Shape shape);

  static std::size_t bytes(const core::Memory& memory, const SumTable& table, Shape shape);

  void clear(core::ThreadPool& threads, int workers);
  void carry() { slabs_.carry(words_); }

  void apply(const Rows& rows, std::span<const Move> moves, int worker, double* staged) const;

  [[nodiscard]] std::vector<std::int64_t> sizes() const;

  /// Writes the center of a cluster that has rows, if they have changed since it was last taken.
  /// Returns whether they have.
  bool take_center(CenterFormat format, int cluster, const double* previous, double* center) const;

  void add_to(std::int64_t* slabs) const;

 private:
  /// Gathers a cluster's sums in the first copy. Returns whether it has rows and they have changed.
  [[nodiscard]] bool collect(int cluster) const;
  [[nodiscard]] Slabs copy(int index) const;

  int k_;
  Slabs slabs_;
  int copies_;
  Buffer<std::int64_t> words_;
};

}  // namespace warpmeans::cpu
