// The rule for k.
//
// Rows without groups have an inertia that falls as a power of k, which is a straight line on
// log-log axes. An elbow is where that line flattens: its score is the slope before k over the
// slope after it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace warpmeans::core {

/// A lower score is not called a bend.
inline constexpr double least_bend = 1.1;

/// A Gaussian has bends nearly this sharp, at k where a box has none.
inline constexpr double least_sharp = 1.4;

/// The points after k that its score depends on.
inline constexpr std::size_t elbow_reach = 2;

/// Inertia against k, on log-log axes.
class Curve {
 public:
  /// `ks` ascend. An inertia counts as no higher than any before it.
  Curve(std::vector<std::int32_t> ks, const std::vector<double>& inertias);

  [[nodiscard]] const std::vector<std::int32_t>& ks() const { return ks_; }

  /// log(first inertia / inertia i).
  [[nodiscard]] double drop(std::size_t i) const { return drops_[i]; }

  /// How steeply the curve falls between two points.
  [[nodiscard]] double slope(std::size_t from, std::size_t to) const;

  /// NaN for the first point, past an exact fit, and for the last point unless it is one.
  [[nodiscard]] double elbow(std::size_t i) const;

  /// The points that have an elbow score, highest first, ties to the lowest k.
  [[nodiscard]] std::vector<std::size_t> ranking() const;

 private:
  std::vector<std::int32_t> ks_;
  std::vector<double> drops_;
  /// The first point of inertia 0, or the number of points.
  std::size_t exact_;
};

}  // namespace warpmeans::core
