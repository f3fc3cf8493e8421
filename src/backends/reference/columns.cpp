// Plain serial loops: the definition of every preprocessing result.
#include <algorithm>

#include "backends/reference/reference.hpp"
#include "kernels/common/distance.hpp"

namespace warpmeans::reference {
namespace {

using core::no_fault;
using core::Projection;

template <class Real>
double projected(const std::vector<double>& centered, const Projection& projection, int j) {
  Real sum = 0;
  for (std::size_t col = 0; col < centered.size(); ++col) {
    const double weight = projection.weights[col * projection.offset.size() + j];
    add_product(sum, static_cast<Real>(centered[col]), static_cast<Real>(weight));
  }
  return required(sum + static_cast<Real>(projection.offset[j]));
}

class Columns final : public core::HostColumns {
 public:
  using HostColumns::HostColumns;

  std::vector<ColumnSums> sum_columns(RowRange range, Curve curve,
                                      std::span<const ColumnScaling> scalings) override {
    std::vector<ColumnSums> sums(rows_.cols);
    for (std::int64_t row = range.begin; row < range.end; ++row) {
      monitor_.poll();
      for (int col = 0; col < rows_.cols; ++col)
        sums[col].add(curve, value(row, col), scalings[col]);
    }
    return sums;
  }

  std::vector<double> select(std::span<const std::int64_t> ranks) override {
    const std::size_t per_column = ranks.size() / rows_.cols;
    Buffer<double> column = memory_.take<double>(rows_.count);
    std::vector<double> selected;
    for (int col = 0; col < rows_.cols; ++col) {
      monitor_.poll();
      for (std::int64_t row = 0; row < rows_.count; ++row)
        column[row] = rank_value(value(row, col));
      std::sort(column.begin(), column.end());
      for (const std::int64_t rank : ranks.subspan(col * per_column, per_column)) {
        selected.push_back(column[rank]);
      }
    }
    return selected;
  }

  std::vector<double> scatter(std::span<const Coefficients> origin) override {
    const std::int64_t cols = rows_.cols;
    std::vector<double> sums(cols * cols);
    for (std::int64_t row = 0; row < rows_.count; ++row) {
      monitor_.poll();
      const std::vector<double> x = centered(row, origin);
      for (int i = 0; i < cols; ++i) {
        for (int j = i; j < cols; ++j) add_product(sums[i * cols + j], x[i], x[j]);
      }
    }
    return sums;
  }

  std::int64_t map_values(Formula formula, std::span<const Coefficients> columns,
                          StepOutput output) override {
    return write_rows(output, rows_.cols, [&](std::int64_t row, std::vector<double>& results) {
      for (int col = 0; col < rows_.cols; ++col) {
        results[col] = map_value(formula, value(row, col), columns[col]);
      }
    });
  }

  std::int64_t scale_rows(StepOutput output) override {
    return write_rows(output, rows_.cols, [&](std::int64_t row, std::vector<double>& results) {
      for (int col = 0; col < rows_.cols; ++col) results[col] = value(row, col);
      const double scale = unit_scale(results.data(), rows_.cols);
      for (double& result : results) result = unit_length_value(result, scale);
    });
  }

  std::int64_t project(const Projection& projection, StepOutput output) override {
    const auto width = static_cast<std::int64_t>(projection.offset.size());
    return write_rows(output, width, [&](std::int64_t row, std::vector<double>& results) {
      const std::vector<double> x = centered(row, projection.origin);
      for (int j = 0; j < width; ++j) {
        results[j] = output.is_float64 ? projected<double>(x, projection, j)
                                       : projected<float>(x, projection, j);
      }
    });
  }

 private:
  [[nodiscard]] double value(std::int64_t row, int col) const { return rows_.value(row, col); }

  [[nodiscard]] std::vector<double> centered(std::int64_t row,
                                             std::span<const Coefficients> origin) const {
    std::vector<double> x(rows_.cols);
    for (int col = 0; col < rows_.cols; ++col) {
      x[col] = map_value(Formula::subtract, value(row, col), origin[col]);
    }
    return x;
  }

  template <class Compute>
  std::int64_t write_rows(StepOutput output, std::int64_t width, const Compute& compute) {
    std::vector<double> results(width);
    for (std::int64_t row = 0; row < rows_.count; ++row) {
      monitor_.poll();
      compute(row, results);
      for (int j = 0; j < width; ++j) {
        if (!output.store(row * width + j, results[j])) return row * width + j;
      }
    }
    return no_fault;
  }
};

}  // namespace

std::unique_ptr<core::Columns> make_columns(core::Executor& executor, const AnyMatrix& points) {
  return std::make_unique<Columns>(executor, points);
}

}  // namespace warpmeans::reference
