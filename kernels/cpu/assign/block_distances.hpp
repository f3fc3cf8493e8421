// For `transform`: Euclidean distances from a block of wide rows to many centers, blocked like a
// matrix product. Each has the bits of the canonical distance's root, rounded to the output type.
#pragma once

#include <cstdint>

#include "kernels/common/distance.hpp"

namespace warpmeans::cpu {

/// The most rows of a block, and the centers that are measured together.
inline constexpr int distance_rows = 48;
inline constexpr int distance_group = 8;

/// Where a column of a center lies among all groups. A group holds `distance_lanes` columns of each
/// of its centers in turn, and then the next columns. `stride` is the padded number of columns.
constexpr std::int64_t grouped_index(std::int64_t center, int col, std::int64_t stride) {
  const std::int64_t member = center % distance_group;
  const int lane = col % distance_lanes;
  return (center - member) * stride + std::int64_t{col - lane} * distance_group +
         member * distance_lanes + lane;
}

struct DistanceBlock {
  static constexpr int sums_size = distance_rows * distance_group * distance_lanes;

  /// Room for `distance_rows` staged rows, of which `rows` count.
  const double* staged;
  int rows;
  std::int64_t stride;
  /// Whole groups, in which `centers` count.
  const double* groups;
  int centers;
  /// Scratch, aligned to 64 bytes as `staged` and `groups` are.
  double* sums;
};

/// out[row * out_stride + center].
void block_distances(const DistanceBlock& block, float* out, std::int64_t out_stride);
void block_distances(const DistanceBlock& block, double* out, std::int64_t out_stride);

}  // namespace warpmeans::cpu
