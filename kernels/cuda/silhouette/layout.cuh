// The buffers of a silhouette pass, and the place to start reading its kernels.
// src/backends/cuda/silhouette/pass.cu launches them.
//
// A pass needs each scored row's summed distance to each cluster. It takes the scored rows a query
// chunk at a time, in *groups*, and all rows a data chunk at a time, in *tiles*:
//
// 1. pack.cuh converts both chunks to one layout, whatever the input's type and strides.
// 2. tile.cuh measures each group against each tile, and adds to one sum, a *slot*, per cluster.
// 3. scores.cuh turns finished sums into silhouettes.
//
// *Mirroring* uses the symmetry of distances: a query chunk skips the rows before its own, and the
// rows after it inherit their sums to it.
#pragma once

#include <cstdint>

#include "kernels/common/rows.hpp"
#include "kernels/common/silhouette/labels.hpp"
#include "kernels/common/silhouette/scaling.hpp"
#include "kernels/cuda/block.cuh"

namespace warpmeans::cuda::scoring {

inline constexpr int tile_rows = 128;
/// Half a warp measures a group against one strip of a tile.
inline constexpr int strip_rows = 8;
inline constexpr int strip_lanes = 16;
/// Columns are staged this many at a time, and padded with zeros to a multiple of 4.
inline constexpr int chunk_cols = 16;
inline constexpr int col_multiple = 4;

/// Each lane holds 16 bytes of scored rows: its i-th is row `i * strip_lanes + lane` of the group.
template <class Real>
inline constexpr int lane_rows = 16 / sizeof(Real);
template <class Real>
inline constexpr int group_rows = strip_lanes * lane_rows<Real>;

/// A run is a strip's neighbors that agree in every labeling. A term is up to this many runs of
/// one cluster, each named by one byte: its first row, or `tile_rows` as padding.
inline constexpr int term_runs = 16;

struct __align__(4) TermHeader {
  std::uint16_t slot;
  std::uint16_t runs;
};

struct TilePlan {
  /// Bit r % 32 of word r / 32 is set if row r continues the run of row r - 1.
  std::uint32_t joined[tile_rows / 32];
  int terms;
};

struct PassView {
  Rows rows;
  /// The same rows, or queries.
  Rows scored;
  Metric metric;
  Scaling scaling;
  int padded_cols;
  /// The rows that the pass meets, in their order.
  const std::int32_t* order;
  const NumberedClusters* labelings;
  int labeling_count;
  int slots;
  /// Null if every row is scored.
  const std::int64_t* sample;
  /// The members of the sample that are scored now. Null for all.
  const std::int32_t* members;
  /// By place in the order. Null unless each distance serves both its rows.
  InheritedSums* inherited;

  /// Only a pass by cluster has more clusters than slots.
  [[nodiscard]] __device__ int slot(const NumberedClusters& clusters, int cluster) const {
    return clusters.first_slot + cluster % slots;
  }

  [[nodiscard]] __device__ std::int32_t member(std::int32_t index) const {
    return members != nullptr ? members[index] : index;
  }

  [[nodiscard]] __device__ std::int64_t scored_row(std::int32_t index) const {
    return sample != nullptr ? sample[member(index)] : member(index);
  }
};

struct Group {
  /// An index for `PassView::member`.
  std::int32_t first;
  std::int32_t size;
  /// When mirroring: the size of the group's cluster if this is its last group, or else 0.
  std::int32_t closes;
};

/// The silhouette's two terms so far, for one scored row under one labeling.
struct RunningScore {
  double own_sum;
  /// The least mean distance to another cluster. Means order like their bits, so atomicMin applies.
  unsigned long long nearest_bits;
  std::int32_t cluster;
};

template <class Real>
struct QueryChunk {
  const Group* groups;
  int group_count;
  /// The index past its last scored row.
  std::int32_t end;
  /// groups x padded_cols x strip_lanes x lane_rows.
  Real* values;
  /// groups x slots x group_rows. Zero between query chunks.
  double* sums;
  /// groups x labelings x group_rows. Null for queries.
  RunningScore* running_scores;

  [[nodiscard]] __device__ double* slot_sums(const PassView& pass, std::int64_t group,
                                             int slot) const {
    return sums + (group * pass.slots + slot) * group_rows<Real>;
  }

  [[nodiscard]] __device__ RunningScore* running_of(const PassView& pass, std::int64_t group,
                                                    int labeling) const {
    return running_scores + (group * pass.labeling_count + labeling) * group_rows<Real>;
  }
};

template <class Real>
struct DataChunk {
  /// Places in the order.
  std::int32_t first;
  std::int32_t size;
  /// tiles x padded_cols x tile_rows.
  Real* values;
  TilePlan* plans;
  /// tiles x max_terms.
  TermHeader* headers;
  uint4* runs;
  int max_terms;
  /// tiles x groups x tile_rows: each row's summed distance to each group, when mirroring.
  Real* mirrored;

  [[nodiscard]] __device__ Real* mirrored_at(std::int64_t tile, int group, int groups) const {
    return mirrored + (tile * groups + group) * tile_rows;
  }
};

/// Where one labeling's results go.
struct Output {
  /// Null, or one score per member of the sample.
  double* scores;
  double sum;
  double sum_of_squares;
};

}  // namespace warpmeans::cuda::scoring
