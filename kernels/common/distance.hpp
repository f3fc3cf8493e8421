// The canonical distance: a squared Euclidean distance in float64 with a fixed order of summation.
// It defines every label, so all backends compute these same bits.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/common/portable.hpp"

namespace warpmeans {

inline constexpr int distance_lanes = 8;

/// One term of a canonical sum.
template <class Real, class A, class B>
WM_SHARED void add_square(Real& lane, const A& a, const B& b) {
  const Real difference = a - b;
  lane += difference * difference;
}

/// The fixed tree that ends a canonical sum.
template <class Lanes>
WM_SHARED auto fold_lanes(const Lanes& lane) {
  return ((lane[0] + lane[4]) + (lane[2] + lane[6])) + ((lane[1] + lane[5]) + (lane[3] + lane[7]));
}

/// Sum of (a[j] - b[j])^2 in float64: column j goes to lane j % 8, then the lanes are folded.
/// The elements may be vectors of float64, which gives several distances at once.
template <class A, class B>
WM_SHARED auto squared_distance(const A& a, const B& b, int cols) {
  using Real = decltype(a[0] - b[0]);
  Real lane[distance_lanes] = {};
  int start = 0;
  for (; start + distance_lanes <= cols; start += distance_lanes) {
    for (int j = 0; j < distance_lanes; ++j) add_square(lane[j], a[start + j], b[start + j]);
  }
  for (int j = 0; j < distance_lanes - 1; ++j) {
    if (start + j < cols) add_square(lane[j], a[start + j], b[start + j]);
  }
  return fold_lanes(lane);
}

/// Bounds the canonical distance's own relative rounding error. A term is rounded as a difference
/// (twice, once squared) and as a square, at most cols / 8 times in its lane and 3 times in the
/// tree; no term is negative. Squares that underflow add at most cols * 2^-1075 besides.
WM_SHARED double canonical_relative_error(int cols) { return (cols / 8.0 + 8) * 0x1p-53; }

struct Origin {
  WM_SHARED double operator[](int /*col*/) const { return 0.0; }
};

/// The factor that scales `row` to unit length, or 0 if its length is 0.
template <class Row>
WM_SHARED double unit_scale(const Row& row, int cols) {
  // Squares of tiny values lose digits, so a short row is measured after an exact enlargement.
  struct Enlarged {
    const Row& row;
    WM_SHARED double operator[](int col) const { return row[col] * 0x1p500; }
  };
  const double square = squared_distance(row, Origin{}, cols);
  if (square >= 0x1p-900) return 1.0 / sqrt(square);
  const double enlarged = squared_distance(Enlarged{row}, Origin{}, cols);
  return enlarged >= 0x1p-900 ? 0x1p500 / sqrt(enlarged) : 0.0;
}

struct Nearest {
  std::int32_t label;
  double distance;
};

/// The definition of a label: the nearest of k row-major centers, ties to the lowest index.
template <class Row>
WM_SHARED Nearest nearest_center(const Row& row, const double* centers, int k, int cols) {
  Nearest best{0, squared_distance(row, centers, cols)};
  for (int label = 1; label < k; ++label) {
    const double distance = squared_distance(row, centers + std::int64_t{label} * cols, cols);
    if (distance < best.distance) best = {label, distance};
  }
  return best;
}

}  // namespace warpmeans
