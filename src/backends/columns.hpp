// What preprocessing asks of a backend: each call is about one pass over a matrix, and waits for
// its work. The reference backend defines each result. Sums may be taken in any order; all else
// must match it bit for bit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "kernels/common/columns/column_sums.hpp"
#include "kernels/common/columns/step_formulas.hpp"
#include "runtime/executor.hpp"

namespace warpmeans::core {

/// (x - origin) * weights + offset.
struct Projection {
  std::vector<Coefficients> origin;
  /// origin.size() x offset.size(), row-major.
  std::vector<double> weights;
  std::vector<double> offset;
};

inline constexpr std::int64_t no_fault = std::numeric_limits<std::int64_t>::max();

class Columns {
 public:
  virtual ~Columns() = default;

  virtual std::vector<ColumnSums> sum_columns(RowRange range, Curve curve,
                                              std::span<const ColumnScaling> scalings) = 0;

  /// Whether every value is `usable`, if the backend has a quicker way to tell than `sum_columns`.
  virtual bool surely_usable() { return false; }

  /// `ranks` has equally many for each column in turn, counted from 0. Returns the `rank_value`
  /// that each would have if its column were sorted.
  virtual std::vector<double> select(std::span<const std::int64_t> ranks) = 0;

  /// The sum of the outer products of the rows under Formula::subtract: d x d, row-major. Only the
  /// diagonal and what is above it are specified.
  virtual std::vector<double> scatter(std::span<const Coefficients> origin) = 0;

  // These write where the input lives. They return the index of the first result at fault, or
  // `no_fault`; after a fault the output is unspecified.
  virtual std::int64_t map_values(Formula formula, std::span<const Coefficients> columns,
                                  StepOutput output) = 0;
  virtual std::int64_t scale_rows(StepOutput output) = 0;
  virtual std::int64_t project(const Projection& projection, StepOutput output) = 0;
};

/// What the reference and the CPU share.
class HostColumns : public Columns {
 public:
  HostColumns(Executor& executor, const AnyMatrix& points)
      : memory_(executor.memory()), monitor_(executor.monitor()), rows_(rows_of(points)) {}

 protected:
  Memory& memory_;
  Monitor& monitor_;
  Rows rows_;
};

}  // namespace warpmeans::core
