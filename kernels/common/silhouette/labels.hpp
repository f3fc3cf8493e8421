// How a silhouette pass sees a labeling, on the CPU and on a card.
#pragma once

#include <cstdint>

#include "kernels/common/portable.hpp"

namespace warpmeans {

/// A pass keeps one running sum, a slot, per scored row and unfinished cluster.
inline constexpr int max_pass_slots = 2048;

struct LabelRange {
  std::int32_t lowest = INT32_MAX;
  std::int32_t highest = INT32_MIN;

  [[nodiscard]] WM_SHARED std::int64_t width() const { return std::int64_t{highest} - lowest + 1; }

  WM_SHARED void include(LabelRange other) {
    lowest = other.lowest < lowest ? other.lowest : lowest;
    highest = other.highest > highest ? other.highest : highest;
  }
};

/// A labeling whose clusters are numbered from 0. Some may be empty.
struct NumberedClusters {
  const std::int32_t* labels;
  std::int64_t stride;
  std::int32_t lowest;
  std::int32_t count;
  std::int32_t* sizes = nullptr;
  int first_slot = 0;

  [[nodiscard]] WM_SHARED std::int32_t of(std::int64_t row) const {
    return labels[row * stride] - lowest;
  }
};

/// The place of `label` among `count` ascending labels, or `count` if it is not one of them.
WM_SHARED std::int32_t place_among(const std::int32_t* chosen, std::int32_t count,
                                   std::int32_t label) {
  if (label < chosen[0] || label > chosen[count - 1]) return count;
  std::int32_t place = 0;
  for (std::int32_t left = count; left > 1; left -= left / 2) {
    place += chosen[place + left / 2] <= label ? left / 2 : 0;
  }
  return chosen[place] == label ? place : count;
}

/// When a pass mirrors, so that each distance serves both its rows, what a row receives before it
/// is scored: its sum so far to the cluster that the pass has reached, and its least mean distance
/// to those before.
struct InheritedSums {
  double open_sum;
  double nearest_mean;
};

}  // namespace warpmeans
