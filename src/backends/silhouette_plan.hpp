// What the CPU and CUDA silhouettes decide alike: passes, memory and the scaling.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/backend.hpp"
#include "kernels/common/rows.hpp"
#include "kernels/common/silhouette/labels.hpp"
#include "kernels/common/silhouette/scaling.hpp"

namespace warpmeans::core {

/// Distances from some queries to a backend's rows, to be summed by cluster into slots. They are
/// measured in `scaling`, and cosine distances are not halved.
struct DistanceJob {
  /// Row-major float64, as from `read_rows`. They need not be among the backend's rows.
  Rows queries;
  /// The host, unless they come from the backend's own `QueryStore`.
  MemorySpace query_space;
  Scaling scaling;
  bool in_float64;
  std::span<const Labeling> labelings;
  /// By labeling, and wide enough for its labels. Each value of each range has a slot, in turn.
  std::span<const LabelRange> ranges;
  /// In place of `ranges`, for one labeling: ascending labels, each with a slot. Rows with other
  /// labels are left out.
  std::span<const std::int32_t> chosen;

  /// At most `max_pass_slots`, and fewer if they are chosen.
  [[nodiscard]] std::int64_t slots() const {
    std::int64_t count = std::ssize(chosen);
    for (const LabelRange range : ranges) count += range.width();
    return count;
  }
};

/// The most that a pass's lists take for each row that they cover.
inline constexpr std::size_t list_bytes = 32;

/// The `count` rows from `first` on. They have no weights, which silhouettes ignore.
inline Rows rows_from(Rows rows, std::int64_t first, std::int64_t count) {
  rows.count = count;
  rows.weights = nullptr;
  if (rows.positions != nullptr) {
    rows.positions += first;
    return rows;
  }
  rows.data = static_cast<const std::byte*>(rows.data) +
              first * rows.strides.row * element_bytes(rows.type);
  if (rows.scales != nullptr) rows.scales += first;
  return rows;
}

/// What a pass may take for tiles and sums, besides its lists.
inline std::size_t silhouette_scratch_bytes(std::int64_t rows, int cols, std::size_t labelings) {
  const std::size_t share = rows * (30 + 8 * labelings + 2 * static_cast<std::size_t>(cols));
  return std::clamp<std::size_t>(share, 256 << 10, 256 << 20);
}

/// The most slots that leave room for the sums of 128 scored rows, and as much again for tiles.
inline int affordable_slots(std::size_t scratch_bytes, std::size_t available) {
  const std::size_t bytes = std::min(scratch_bytes, available / 2);
  return static_cast<int>(
      std::clamp<std::size_t>(bytes / (256 * sizeof(double)), 1, max_pass_slots));
}

/// Labelings that are served by one set of distances.
struct PassPlan {
  std::vector<int> labelings;
  /// If true, there is one labeling, whose clusters the pass meets one after another, reusing their
  /// slots. Otherwise each value in each labeling's range has a slot of its own.
  bool by_cluster = false;
};

/// Leaves out labelings with a single label.
inline std::vector<PassPlan> plan_passes(std::span<const LabelRange> ranges, int max_slots,
                                         bool every_row) {
  std::vector<PassPlan> passes;
  std::size_t open = 0;
  std::int64_t room = 0;
  for (int labeling = 0; labeling < std::ssize(ranges); ++labeling) {
    const std::int64_t width = ranges[labeling].width();
    if (width == 1) continue;
    if (width > max_slots) {
      passes.push_back({{labeling}, true});
      continue;
    }
    if (width > room) {
      open = passes.size();
      passes.emplace_back();
      room = max_slots;
    }
    passes[open].labelings.push_back(labeling);
    room -= width;
  }
  // In that order a distance can serve both its rows.
  for (PassPlan& pass : passes) pass.by_cluster |= every_row && pass.labelings.size() == 1;
  return passes;
}

/// Gives each value in each labeling's range a slot. The sizes are left to be counted.
inline std::vector<NumberedClusters> assign_slots(std::span<const Labeling> labelings,
                                                  std::span<const LabelRange> ranges) {
  std::vector<NumberedClusters> numbered;
  int slots = 0;
  for (std::size_t index = 0; index < labelings.size(); ++index) {
    const auto count = static_cast<std::int32_t>(ranges[index].width());
    numbered.push_back({labelings[index].labels, labelings[index].stride, ranges[index].lowest,
                        count, nullptr, slots});
    slots += count;
  }
  return numbered;
}

/// The same for the labelings of a pass that is not by cluster.
inline std::vector<NumberedClusters> assign_slots(const PassPlan& pass,
                                                  std::span<const Labeling> labelings,
                                                  std::span<const LabelRange> ranges) {
  std::vector<Labeling> own;
  std::vector<LabelRange> own_ranges;
  for (const int index : pass.labelings) {
    own.push_back(labelings[index]);
    own_ranges.push_back(ranges[index]);
  }
  return assign_slots(own, own_ranges);
}

/// Whether a pass by cluster that scores every row should use each distance twice. That pads each
/// cluster to whole groups of scored rows, and keeps `InheritedSums` for every row.
inline bool mirroring_pays(std::int64_t rows, std::int64_t clusters, int group_rows,
                           const Memory& memory) {
  return rows / clusters >= group_rows && memory.available() >= 2 * rows * sizeof(InheritedSums);
}

/// The most terms, of `capacity` runs each, that a tile can have.
inline int max_tile_terms(std::span<const NumberedClusters> labelings, int tile_rows,
                          int capacity) {
  int terms = 0;
  for (const NumberedClusters& clusters : labelings) {
    terms += std::min(clusters.count, tile_rows - tile_rows / capacity) + tile_rows / capacity;
  }
  return terms;
}

/// The scaling is chosen from at most this many evenly spaced rows. It affects only speed.
inline constexpr int scaling_probes = 15;

WM_SHARED std::int64_t probed_row(int probe, int probes, std::int64_t rows) {
  return (2 * probe + 1) * rows / (2 * probes);
}

inline bool exact_in_float32(ElementType type, Metric metric) {
  return type != ElementType::float64 && metric != Metric::cosine;
}

/// Medians, so that a few sentinels cannot push the other rows out of float32's range.
struct ScalingPlan {
  /// Empty if the values are exact in float32.
  std::vector<double> origin;
  double scale = 1;

  /// value(probe, col) reads the probed rows.
  template <class Value>
  ScalingPlan(int cols, bool exact, int probes, const Value& value) : origin(cols) {
    double column[scaling_probes] = {};
    double spread[scaling_probes] = {};
    for (int col = 0; col < cols; ++col) {
      for (int probe = 0; probe < probes; ++probe) column[probe] = value(probe, col);
      std::nth_element(column, column + probes / 2, column + probes);
      origin[col] = column[probes / 2];
      for (int probe = 0; probe < probes; ++probe) {
        spread[probe] = std::max(spread[probe], std::abs(value(probe, col) - origin[col]));
      }
    }
    const auto moved = std::remove(spread, spread + probes, 0.0) - spread;
    if (moved > 0) {
      std::nth_element(spread, spread + moved / 2, spread + moved);
      scale = power_of_two(-exponent_of(spread[moved / 2]));
    }
    if (exact) origin.clear();
  }

  [[nodiscard]] Scaling scaling() const {
    return {origin.empty() ? nullptr : origin.data(), scale};
  }
};

}  // namespace warpmeans::core
