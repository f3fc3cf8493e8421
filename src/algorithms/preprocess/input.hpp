#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "backends/backend.hpp"
#include "backends/columns.hpp"

namespace warpmeans::preprocess {

enum class Missing : std::uint8_t { allowed, refused };

/// Of the values of a column that are not missing.
struct Summary {
  std::int64_t count;
  double min;
  double max;
  double mean;
  /// The root of the mean squared deviation.
  double deviation;
};

/// The mean and the deviation of curve(x), from its sums in `scaling`.
Summary summary_of(const ColumnSums& sums, const ColumnScaling& scaling);

/// A power of two that brings `range` near 1.
inline double unit_for(double range) { return power_of_two(-exponent_of(range)); }

/// `spread`, or 1 if that is no more than the rounding of values as large as `magnitude`.
inline double usable_scale(double spread, double magnitude) {
  return spread > 0x1p-51 * std::fabs(magnitude) ? spread : 1.0;
}

/// The matrix of one public call on its backend, and the statistics of its columns.
class Input {
 public:
  template <class Options>
  Input(const AnyMatrix& points, const Options& options, const Device& device, Missing missing)
      : points_(points), missing_(missing), monitor_(options.progress) {
    open(device, options.memory_limit);
  }

  [[nodiscard]] core::Columns& columns() { return *columns_; }
  [[nodiscard]] core::Backend& backend() { return *backend_; }
  [[nodiscard]] core::Monitor& monitor() { return monitor_; }
  [[nodiscard]] int cols() const { return static_cast<int>(points_.cols); }
  [[nodiscard]] RowRange all_rows() const { return {0, points_.rows}; }

  /// Memory where the input lives.
  template <class T>
  Buffer<T> result(std::size_t count) {
    return {backend_->allocate_result(count * sizeof(T), points_.space), count, points_.space};
  }

  /// Throws InvalidData for the first value that cannot be used, or for a column without any.
  std::vector<Summary> summarize();

  /// For each column in turn, its quantiles at `shares`.
  std::vector<double> quantiles(std::span<const Summary> columns, std::span<const double> shares);

  /// Throws InvalidData for the first value of `range` that cannot be used, if there is one.
  void check_rows(RowRange range);

 private:
  void open(const Device& device, std::size_t memory_limit);
  std::vector<ColumnSums> plain_sums(RowRange range);
  [[nodiscard]] bool at_fault(const ColumnSums& sums, RowRange range) const;

  core::DefaultFloatModes float_modes_;
  AnyMatrix points_;
  Missing missing_;
  core::Monitor monitor_;
  core::Budget budget_;
  std::unique_ptr<core::Backend> backend_;
  std::unique_ptr<core::Columns> columns_;
};

}  // namespace warpmeans::preprocess
