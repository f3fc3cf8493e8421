// A batch as its kernels see it. All pointers are on the card. An array "by cluster" holds the
// clusters of all models, one model after another.
#pragma once

#include <cstdint>

#include "kernels/common/exact_sum.hpp"
#include "kernels/common/rows.hpp"
#include "kernels/common/update/stop_rule.hpp"
#include "kernels/common/update/sum_table.hpp"

namespace warpmeans::cuda {

/// The screens read centers in groups of these sizes, so their copies of a model are padded.
inline constexpr int float_vector = 4;
inline constexpr int warp_tile = 64;

struct Shape {
  std::int32_t k;
  /// Where the model starts in arrays by cluster, and in the two padded copies.
  std::int64_t first;
  std::int64_t first_float;
  std::int64_t first_half;
};

struct Models {
  std::int32_t count;
  const Shape* shapes;
  Status* statuses;
  /// By cluster, row-major.
  double* centers;

  [[nodiscard]] WM_SHARED int model_of(std::int64_t cluster) const {
    int low = 0;
    for (int high = count; high - low > 1;) {
      const int middle = (low + high) / 2;
      (shapes[middle].first <= cluster ? low : high) = middle;
    }
    return low;
  }
};

struct Labels {
  /// By model and row. -1 before a row's first assignment.
  std::int32_t* labels = nullptr;
  /// One bit by model and row: the sums may hold it under another label. Null without sums.
  std::uint32_t* moved = nullptr;
  /// By model and row, and by cluster: see hamerly_bound.hpp. `bounds` is null if unused.
  float* bounds = nullptr;
  float* drifts = nullptr;
};

WM_SHARED std::int64_t moved_words(std::int64_t rows) { return divide_up(rows, 32); }

/// How much work the screens left to each other. For tests and tuning.
struct Tally {
  /// Rows that each screen scored, over all models.
  unsigned long long half_rows;
  unsigned long long float_rows;
  /// Canonical distances measured to decide labels.
  unsigned long long distances;
  /// Centers that the float16 screens' rows met, padding included, summed over those rows.
  unsigned long long half_centers;
  /// Groups of centers that got a close look (half_argmin.cuh), summed likewise.
  unsigned long long candidate_scans;
  /// Rows that `screen_packed` read from device memory.
  unsigned long long packed_reads;
};

/// The models that a pass serves. `updating` adds the refilled ones to those that run.
enum class Cover : std::uint8_t { running, updating, all };

/// One assignment of some rows.
struct Pass {
  Rows rows;
  RowRange range;
  Models models;
  Labels labels;
  Cover cover;
  /// Null unless the work is counted.
  Tally* tally;

  [[nodiscard]] WM_SHARED bool covers(int model) const {
    if (cover == Cover::all) return true;
    const Status status = models.statuses[model];
    return cover == Cover::updating ? status.updates() : status.state == State::running;
  }
};

/// The clusters' exact sums.
struct Sums {
  SumLayout layout;
  /// The columns, and one more for the weights if they differ.
  std::int32_t width;
  /// By cluster, limb and column.
  std::int64_t* limbs;
  /// By cluster.
  std::int64_t* sizes;
  /// By model: clusters that have rows.
  std::int32_t* occupied;
  /// By model and row: the label that the sums hold it under, or -1.
  std::int32_t* summed;

  [[nodiscard]] WM_SHARED std::int64_t* cell(std::int64_t cluster, int limb, int col) const {
    return limbs + (cluster * layout.limbs + limb) * width + col;
  }

  /// The word of a cluster's slab in `table` that holds the same, or -1.
  [[nodiscard]] WM_SHARED std::int64_t slab_word(const SumTable& table, int limb, int col) const {
    return table.word(layout, limb, table.weighted && col == width - 1 ? -1 : col);
  }
};

/// What the two kernels of an update tell each other about a model. Zero between updates.
struct UpdateNotes {
  /// Centers that moved.
  std::int32_t moved;
  std::int32_t unsettled;
  /// The bits of a float.
  unsigned longest_move;
  unsigned arrivals;
};

}  // namespace warpmeans::cuda
