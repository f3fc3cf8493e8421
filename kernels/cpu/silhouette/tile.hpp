// The CPU's silhouette kernel: the distances from a group of scored rows to a tile of rows, summed
// by cluster. Called by src/backends/cpu/silhouette/pass.cpp.
#pragma once

#include <cstdint>
#include <span>

#include "warpmeans/metric.hpp"

namespace warpmeans::cpu::scoring {

/// Scored rows lie along the vector lanes, so that summing by cluster takes no shuffle.
inline constexpr int group_rows = 64;
/// A group's float32 distances to one tile fill 32 KB, and so stay in L1.
inline constexpr int tile_rows = 128;
/// The kernel reads a tile's values in whole panels; the last is padded.
inline constexpr int panel_rows = 8;

/// Where a group keeps a value: in slabs of 128 bytes a column, one slab after another.
template <class Real>
constexpr std::int64_t group_offset(int lane, int col, int cols) {
  constexpr int slab = 128 / sizeof(Real);
  return (std::int64_t{lane / slab} * cols + col) * slab + lane % slab;
}

/// Neighbors in a tile that agree in every labeling. They are summed once, into the first.
struct TileRun {
  static constexpr int capacity = 16;
  std::uint8_t first;
  std::uint8_t size;
};

/// Runs of one cluster, by their first rows. The capacities bound the length of a float32 sum.
struct TileTerm {
  static constexpr int capacity = 13;
  std::uint16_t slot;
  std::uint8_t size;
  std::uint8_t runs[capacity];
};

template <class Real>
struct TileJob {
  Metric metric;
  int cols;
  /// Laid out by `group_offset`, aligned to 64 bytes.
  const Real* group;
  /// Row-major.
  const Real* tile;
  int tile_size;
  /// Only those of two rows and more.
  std::span<const TileRun> runs;
  std::span<const TileTerm> terms;
  /// slots x group_rows, aligned to 64 bytes. Each term is added to its slot.
  double* sums;
  /// Null, or receives each tile row's summed distance to the first `group_size` scored rows.
  Real* mirrored;
  int group_size;
};

/// Cosine distances are not halved.
void add_tile(const TileJob<float>& job);
void add_tile(const TileJob<double>& job);

}  // namespace warpmeans::cpu::scoring
