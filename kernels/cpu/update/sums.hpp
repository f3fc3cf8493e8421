// The CPU's update: exact cluster sums, kept up to date from the rows that moved, and their means.
// Called from src/backends/cpu/update.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/common/update/center.hpp"
#include "kernels/common/update/sum_table.hpp"
#include "kernels/cpu/assign/screen.hpp"

namespace warpmeans::cpu {

/// One set of cluster sums.
struct Slabs : SumTable {
  static constexpr int changed_word = 1;
  static constexpr int lock_word = 2;

  std::int64_t* words;
  /// Whether several workers add to this set.
  bool shared;

  [[nodiscard]] std::int64_t* of(int cluster) const { return words + cluster * size; }
};

/// Takes each moved row out of its old cluster and adds it to its new one.
void apply_moves(const Rows& rows, std::span<const Move> moves, const Slabs& slabs, double* staged);

/// The center of a cluster that has rows, padded.
void take_center(CenterFormat format, const SumTable& table, const std::int64_t* slab,
                 const double* previous, double* center);

/// Adds values that are not negative.
void add_exactly(std::span<const double> values, ExactSum& sum);

}  // namespace warpmeans::cpu
