// The values that pass between the data layer and the backends. Spans and vectors are on the host.
// A "row" is an index among the rows in use, which are those of positive weight, and a "position"
// is an index in the input.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "kernels/common/rows.hpp"
#include "kernels/common/update/center.hpp"
#include "kernels/common/update/sum_table.hpp"
#include "runtime/checks.hpp"

namespace warpmeans::core {

/// Row-major float64.
using Centers = std::vector<double>;
using RowList = std::vector<std::int64_t>;

/// What the values of some rows were found to be.
struct ValueSurvey {
  Fault fault;
  /// The bits that they occupy, once scaled for cosine.
  BitRange range{1 << 20, -(1 << 20)};

  /// Takes in the rows that follow. A row of length 0 is reported only if no value is at fault.
  void add(const ValueSurvey& next) {
    if (fault.row < 0 || (fault.col < 0 && next.fault.col >= 0)) fault = next.fault;
    range = {std::min(range.low, next.range.low), std::max(range.high, next.range.high)};
  }
};

struct WeightSurvey {
  /// The first weight that is negative, NaN or infinite. The rest is unspecified if there is one.
  Fault fault;
  std::int64_t positive = 0;
  double smallest_positive = std::numeric_limits<double>::infinity();
  double largest = 0;

  void add(const WeightSurvey& next) {
    if (fault.row < 0) fault = next.fault;
    positive += next.positive;
    smallest_positive = std::min(smallest_positive, next.smallest_positive);
    largest = std::max(largest, next.largest);
  }
};

/// What all blocks of a dataset have in common, and so what its models are made for.
struct RowFormat {
  CenterFormat center;
  BitRange values;
  /// Unless the weights are equal: the bits that they occupy once scaled.
  std::optional<BitRange> weights{};

  [[nodiscard]] SumTable table() const {
    return SumTable::of(center.cols, values, weights ? &*weights : nullptr);
  }

  [[nodiscard]] int clusters_of(const Centers& centers) const {
    return static_cast<int>(centers.size() / center.cols);
  }
};

/// One label for each row of a block: any integers, `stride` elements apart.
struct Labeling {
  const std::int32_t* labels;
  std::int64_t stride;
  MemorySpace space;

  [[nodiscard]] Labeling from(std::int64_t row) const {
    return {labels + row * stride, stride, space};
  }
};

struct LabelCount {
  std::int32_t label;
  std::int64_t rows;
};

}  // namespace warpmeans::core
