// The arguments that all screens share: their copies of rows and centers, the lists of undecided
// rows, and a model's labels and bounds. src/backends/cuda/assign/labeler.cuh has the overview.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/float32/float_bound.hpp"
#include "kernels/cuda/assign/tensor_core/half_bound.cuh"
#include "kernels/cuda/assign/yinyang/groups.hpp"
#include "kernels/cuda/block.cuh"
#include "kernels/cuda/views.hpp"

namespace warpmeans::cuda {

/// The centering and scale that bring typical rows into the range of a screen's type.
struct ScreenScaling {
  /// Null where values are taken as they are; the scale is then 1.
  const double* origin = nullptr;
  /// A power of two.
  double scale = 1;

  [[nodiscard]] WM_SHARED double apply(double value, int col) const {
    return origin != nullptr ? (value - origin[col]) * scale : value;
  }

  /// A value of a row for the float32 screen. Without an origin it takes no float64 arithmetic.
  template <class T>
  [[nodiscard]] WM_SHARED float narrow(const TypedRow<T>& row, int col) const {
    if (origin == nullptr) return static_cast<float>(widen(row.first[col * row.stride]));
    return static_cast<float>(apply(row[col], col));
  }
};

/// The float32 screens' copy of the centers. They read the rows in place.
struct FloatScreen {
  ScreenScaling scaling;
  FloatBound bound;
  /// For the narrow kernel: by center, `width` values each. For the wide kernel, whose `width` is
  /// 0: by model, column and center. Padding is 0.
  float* centers = nullptr;
  std::int32_t width = 0;
};

/// The float16 copy of the rows, with each row's terms of the error bound.
struct HalfRows {
  ScreenScaling scaling;
  HalfBound bound;
  /// By row, `pitch` values each, padded with zeros.
  __half* values = nullptr;
  std::int32_t pitch = 0;
  RowTerms* terms = nullptr;
};

/// A center's copy is padded to whole slabs of either depth: see half_tile.hpp.
inline constexpr int half_center_multiple = 64;

/// The two operands of the tensor cores' product.
struct HalfScreen {
  HalfRows rows;
  /// Negated; by position, `center_pitch` values each. Null if this screen is not in use.
  __half* centers = nullptr;
  std::int32_t center_pitch = 0;
  CenterTerms* terms = nullptr;
  /// One of this screen's units in those of the float32 screen.
  float unit = 1;
  /// With Yinyang groups, the copies are reordered so that neighbors share a center tile. These
  /// give the position by cluster, and the label by padded position. Without, they are null and a
  /// position is a label.
  const std::int32_t* positions = nullptr;
  const std::int32_t* labels = nullptr;
  YinyangGroups groups = {};

  [[nodiscard]] WM_SHARED int position_of(const Shape& shape, int label) const {
    return positions != nullptr ? positions[shape.first + label] : label;
  }

  [[nodiscard]] WM_SHARED int label_at(const Shape& shape, int position) const {
    return labels != nullptr ? labels[shape.first_half + position] : position;
  }

  /// The bound gap of hamerly_bound.hpp, from two distances in this screen's units.
  [[nodiscard]] WM_SHARED float bound_gap(float lower, float upper) const {
    return (lower - upper) * unit - absolute_margin;
  }
};

/// The centers that the last update moved: see moved_centers.cuh. All null if unused.
struct MovedCenters {
  struct List {
    /// 0 if the next assignment goes without the list.
    std::int32_t count;
    /// The cost of the lists since one last went unused.
    std::int32_t spent;
  };

  /// By model.
  List* lists = nullptr;
  /// By cluster.
  bool* stayed = nullptr;
  /// As in `HalfScreen`.
  __half* centers = nullptr;
  CenterTerms* terms = nullptr;
  /// Centers that a block scores at a time.
  std::int32_t block_centers = 0;
};

/// A row for which the float16 screen left two centers.
struct Pair {
  std::int32_t row;
  std::int32_t labels[2];
};

/// The rows that the float16 screen leaves undecided, by model. A count may pass its capacity:
/// further pairs are then listed in `rows`, and if that overflows the float32 screen takes all
/// rows.
struct Undecided {
  struct Counts {
    unsigned pairs;
    unsigned rows;
    unsigned arrivals;
  };

  /// Zero between passes. Null if the float16 screen is not in use.
  Counts* counts = nullptr;
  Pair* pairs = nullptr;
  std::int32_t* rows = nullptr;
  unsigned pair_capacity = 0;
  unsigned row_capacity = 0;

  /// False if the list of pairs is full.
  [[nodiscard]] __device__ __forceinline__ bool add_pair(int model, const Pair& pair) const {
    const unsigned entry = atomicAdd(&counts[model].pairs, 1);
    if (entry < pair_capacity) pairs[std::int64_t{model} * pair_capacity + entry] = pair;
    return entry < pair_capacity;
  }

  __device__ __forceinline__ void add_row(int model, std::int32_t row) const {
    const unsigned entry = atomicAdd(&counts[model].rows, 1);
    if (entry < row_capacity) rows[std::int64_t{model} * row_capacity + entry] = row;
  }
};

/// The two least scores of a row in a float32 screen. NaN is passed over.
struct FloatTopTwo {
  float best = INFINITY;
  float second = INFINITY;
  std::int32_t label = 0;

  __device__ __forceinline__ void offer(float score, int offered) {
    second = fminf(second, fmaxf(best, score));
    label = score < best ? offered : label;
    best = fminf(best, score);
  }
};

/// Reads and writes the labels and Hamerly bounds of one model.
class ModelLabels {
 public:
  __device__ ModelLabels(const Pass& pass, int model)
      : all_(pass.labels),
        first_row_(model * pass.rows.count),
        first_word_(model * moved_words(pass.rows.count)),
        first_cluster_(pass.models.shapes[model].first) {}

  /// Sets bit i if the row first + i * stride lies before `end` and is active: its bound does not
  /// prove its label. An unassigned row's bound is NaN. No branch comes between the rows, so all
  /// their loads start before the first is needed.
  template <int Count>
  [[nodiscard]] __device__ __forceinline__ unsigned active_among(std::int64_t first, int stride,
                                                                 std::int64_t end) const {
    const auto last = static_cast<int>(end - 1 - first);
    unsigned active = 0;
#pragma unroll
    for (int i = 0; i < Count; ++i) active |= i * stride <= last ? 1U << i : 0;
    if (all_.bounds == nullptr) return active;
    const std::int32_t* labels = all_.labels + first_row_ + first;
    const float* bounds = all_.bounds + first_row_ + first;
    const float* drifts = all_.drifts + first_cluster_;
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const int offset = min(i * stride, last);
      active &= label_holds(bounds[offset], drifts[max(labels[offset], 0)]) ? ~(1U << i) : ~0U;
    }
    return active;
  }

  [[nodiscard]] __device__ __forceinline__ bool holds(std::int64_t row) const {
    return active_among<1>(row, 1, row + 1) == 0;
  }

  [[nodiscard]] __device__ __forceinline__ int of(std::int64_t row) const {
    return all_.labels[first_row_ + row];
  }

  /// False for a row that has no label yet, or has one from a refill. Needs bounds.
  [[nodiscard]] __device__ __forceinline__ bool was_screened(std::int64_t row) const {
    return all_.bounds[first_row_ + row] <= INFINITY;
  }

  /// Makes the row inactive until the next update, for a label that is proven without a gap. Needs
  /// bounds.
  __device__ __forceinline__ void hold_until_a_move(std::int64_t row) const {
    all_.bounds[first_row_ + row] = least_holding_bound(all_.drifts[first_cluster_ + of(row)]);
  }

  /// Stores a label with its bound, and flags a changed one for `accumulate`. `bound_gap` is NaN
  /// for a label that may not be the nearest center's.
  __device__ __forceinline__ void assign(std::int64_t row, int label, float bound_gap) const {
    if (all_.bounds != nullptr) {
      all_.bounds[first_row_ + row] = hamerly_bound(bound_gap, all_.drifts[first_cluster_ + label]);
    }
    if (all_.moved != nullptr) {
      const int previous = all_.labels[first_row_ + row];
      if (previous == label) return;
      // The bits start out set, which spares the first pass an atomic for every row.
      if (previous >= 0) atomicOr(&all_.moved[first_word_ + row / 32], 1U << row % 32);
    }
    all_.labels[first_row_ + row] = label;
  }

 private:
  const Labels& all_;
  std::int64_t first_row_;
  std::int64_t first_word_;
  std::int64_t first_cluster_;
};

/// A block's model, and its rank among the `blocks` that each model has. Blocks that read the same
/// rows for different models are neighbors, so they run together and hit in the L2 cache.
struct BlockCoord {
  int model;
  int block;
  int blocks;

  __device__ explicit BlockCoord(const Models& models)
      : model(static_cast<int>(blockIdx.x % models.count)),
        block(static_cast<int>(blockIdx.x / models.count)),
        blocks(static_cast<int>(gridDim.x / models.count)) {}
};

}  // namespace warpmeans::cuda
