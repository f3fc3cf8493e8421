// A cluster's size, weight and summed distances to its center, which refinement and the cluster
// scores ask every backend for.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/common/exact_sum.hpp"

namespace warpmeans {

struct Scatter {
  std::int64_t rows = 0;
  double weight = 0;
  /// Weighted sums of the canonical distances, and of their square roots.
  double squares = 0;
  double distances = 0;
};

/// The exact sums behind a Scatter. Equal weights are only counted.
struct ScatterSums {
  std::int64_t rows = 0;
  ExactSum weight;
  ExactSum squares;
  ExactSum distances;

  /// Calls add(word, amount) for each word that a row changes. `row_weight` is null if all are
  /// equal.
  template <class Add>
  WM_SHARED void add_row(const double* row_weight, double square, Add&& add) {
    const auto add_to = [&](ExactSum& sum, double value) {
      for_each_digit(value, full_layout(),
                     [&](int limb, std::int64_t digit) { add(sum.limbs[limb], digit); });
    };
    const double factor = row_weight != nullptr ? *row_weight : 1.0;
    add(rows, 1);
    if (row_weight != nullptr) add_to(weight, factor);
    add_to(squares, factor * square);
    add_to(distances, factor * sqrt(square));
  }

  void add(const ScatterSums& other) {
    rows += other.rows;
    weight.add(other.weight);
    squares.add(other.squares);
    distances.add(other.distances);
  }

  void carry() {
    for (ExactSum* sum : {&weight, &squares, &distances}) sum->carry();
  }

  [[nodiscard]] Scatter value(bool weighted) const {
    return {rows, weighted ? weight.value() : static_cast<double>(rows), squares.value(),
            distances.value()};
  }
};

}  // namespace warpmeans
