// The state of Yinyang's group filter as kernels see it. `YinyangState` owns the memory, and
// group_bound.cuh derives the bounds.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>

#include "kernels/common/portable.hpp"

namespace warpmeans::cuda {

/// One bit for each group of a model.
using GroupMask = unsigned long long;
inline constexpr int max_yinyang_groups = 64;

/// A row's lower bounds are read this many at a time.
inline constexpr int bounds_per_load = 4;

/// A row's upper bound on its distance to the center at `position`.
struct alignas(8) UpperBound {
  float stored;
  std::int32_t position;
};

/// Decides on the card whether a model's group bounds are worth their upkeep, which is about a
/// tenth of a full screening.
///
/// A trial starts with a pass that writes them, and lasts while they spare an eighth of the work.
/// Each trial that ends doubles the wait for the next, so data that defeats them pays for two
/// passes in each doubling of the iterations.
struct FilterPayoff {
  /// Center tiles that the rows of the last pass visited, and would have without the filter.
  unsigned long long met = 0;
  unsigned long long offered = 0;
  /// Their ratio in the pass before, or 1 if that did not try.
  float fraction = 1;
  /// Passes of this trial, or minus those left to wait. The first pass goes without, as the
  /// longest moves follow it.
  std::int32_t age = -1;
  std::int32_t wait = 2;

  [[nodiscard]] WM_SHARED bool in_use() const { return age > 0; }

  WM_SHARED void start_pass() {
    const bool judged = age > 1 && offered > 0;
    const bool failed = judged && 8 * met > 7 * offered;
    fraction = judged && !failed ? static_cast<float>(met) / static_cast<float>(offered) : 1;
    met = offered = 0;
    if (failed) {
      age = 1 - wait;
      wait = wait < 1024 ? 2 * wait : wait;
    } else if (age < 2) {
      ++age;
    }
  }
};

/// All null if unused.
struct YinyangGroups {
  [[nodiscard]] WM_SHARED bool enabled() const { return payoffs != nullptr; }

  /// A group is 2 to this power center tiles.
  std::int32_t shift = 0;
  /// The most groups of any model, rounded up to a multiple of `bounds_per_load`.
  std::int32_t pitch = 0;
  /// By model.
  FilterPayoff* payoffs = nullptr;
  /// By model and group: the drift, and the bits of the longest move that it does not yet include.
  float* drifts = nullptr;
  unsigned* moves = nullptr;
  /// By padded position.
  float* center_drifts = nullptr;
  /// By model and row, and by model, row and group.
  UpperBound* upper_bounds = nullptr;
  __half* lower_bounds = nullptr;
};

/// Rows are sorted by the leading bits of their center's position, which make this many keys.
inline constexpr int sort_keys = 1024;

/// The active rows, listed so that those of neighboring centers lie together.
struct SortedRows {
  struct Keys {
    /// `counts` and `arrivals` are 0 between passes.
    unsigned counts[sort_keys];
    unsigned cursors[sort_keys];
    unsigned total;
    unsigned arrivals;
  };

  /// By model. Null if unused.
  Keys* keys = nullptr;
  /// By model, with room for all rows.
  std::int32_t* list = nullptr;
  std::int32_t key_shift = 0;
};

}  // namespace warpmeans::cuda
