// Preprocessing on the CPU. How rows are split depends on the matrix alone, so sums do not change
// with the number of threads.
#include "backends/cpu/columns/columns.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <functional>

#include "backends/cpu/columns/quantiles.hpp"
#include "backends/cpu/scratch.hpp"
#include "kernels/cpu/columns/step_runs.hpp"
#include "kernels/cpu/panel.hpp"
#include "kernels/cpu/stage.hpp"
#include "runtime/thread_pool.hpp"

namespace warpmeans::cpu {
namespace {

using core::no_fault;

/// The rows on one side of a product.
constexpr int product_rows = 64;

template <class Struct>
using FieldsOf = std::array<double, sizeof(Struct) / sizeof(double)>;

/// The part of `range` that begins `index` parts of `size` rows into it.
RowRange part_of(RowRange range, std::int64_t index, std::int64_t size) {
  const std::int64_t first = std::min(range.begin + index * size, range.end);
  return {first, std::min(first + size, range.end)};
}

/// Calls use(first, count) for consecutive groups of at most `size` rows.
template <class Use>
void for_each_group(RowRange range, int size, const Use& use) {
  for (std::int64_t first = range.begin; first < range.end; first += size) {
    use(first, static_cast<int>(std::min<std::int64_t>(size, range.end - first)));
  }
}

class Columns final : public core::HostColumns {
 public:
  Columns(core::Executor& executor, const AnyMatrix& points)
      : HostColumns(executor, points),
        threads_(executor.threads()),
        cols_(rows_.cols),
        run_(rows_.cols) {}

  std::vector<ColumnSums> sum_columns(RowRange range, Curve curve,
                                      std::span<const ColumnScaling> scalings) override {
    const std::vector<double> column_scalings = along_run(scalings);
    const std::vector<double> empty = along_run<ColumnSums>(std::vector<ColumnSums>(cols_));
    const std::int64_t item_rows = rows_for(cols_);
    const std::int64_t items = divide_up(range.size(), item_rows);
    Buffer<ColumnSums> partial = memory_.take<ColumnSums>(items * cols_);

    const double cost = curve == Curve::identity ? 1 : 10;
    share(items, cost * static_cast<double>(range.size() * cols_), run_.size + std::ssize(empty),
          [&](std::int64_t item, double* values) {
            double* sums = values + run_.size;
            std::ranges::copy(empty, sums);
            for_each_group(part_of(range, item, item_rows), run_.rows, [&](auto first, int count) {
              load_rows(rows_, first, count, values);
              sum_run(curve, values, count * cols_, column_scalings.data(), run_.size, sums);
            });
            fold_run(sums, &partial[item * cols_]);
          });
    std::vector<ColumnSums> totals(cols_);
    for (std::int64_t i = 0; i < items * cols_; ++i) totals[i % cols_].merge(partial[i]);
    return totals;
  }

  bool surely_usable() override {
    const std::int64_t item_rows = rows_for(cols_);
    const int workers = threads_.workers_for(static_cast<double>(rows_.count * cols_) / 4);
    std::atomic<bool> all{true};
    threads_.run(divide_up(rows_.count, item_rows), workers,
                 [&](std::int64_t item, int /*worker*/) {
                   const RowRange range = part_of({0, rows_.count}, item, item_rows);
                   if (!usable(survey(rows_, range.begin, range.size()).largest)) all = false;
                 });
    return all;
  }

  std::vector<double> select(std::span<const std::int64_t> ranks) override {
    return order_statistics(rows_, threads_, memory_, ranks);
  }

  /// Each of a few partial sums takes its own rows, and a wide one is cut into bands of rows.
  std::vector<double> scatter(std::span<const Coefficients> origin) override {
    constexpr std::int64_t band_rows = 128;
    constexpr std::int64_t item_rows = 2048;
    const std::vector<double> centering = along_run(origin);
    const std::int64_t side = padded_run(cols_);
    const std::int64_t bands = divide_up(side, band_rows);
    const std::int64_t parts = std::clamp<std::int64_t>(rows_.count / (16 * side), 1, 64);
    Buffer<double> partial = memory_.take<double>(parts * side * side);
    std::ranges::fill(partial, 0.0);

    for_each_group(
        {0, rows_.count}, static_cast<int>(parts * item_rows), [&](auto start, int size) {
          const RowRange wave{start, start + size};
          const double operations = static_cast<double>(size * side * side) / 16;
          share(parts * bands, operations, block_size(), [&](std::int64_t item, double* block) {
            const std::int64_t top = item % bands * band_rows;
            double* sums = &partial[(item / bands * side + top) * side + top];
            const RowRange range = part_of(wave, item / bands, divide_up(size, parts));
            for_each_group(range, product_rows, [&](auto first, int count) {
              load_centered(first, count, centering, block);
              add_outer_products(block + top, count, rows_.cols,
                                 static_cast<int>(std::min(band_rows, side - top)),
                                 static_cast<int>(side - top), sums, side);
            });
          });
        });
    std::vector<double> totals(cols_ * cols_);
    for (std::int64_t part = 0; part < parts; ++part) {
      for (std::int64_t i = 0; i < cols_; ++i) {
        const double* sums = &partial[(part * side + i) * side];
        for (std::int64_t j = i; j < cols_; ++j) totals[i * cols_ + j] += sums[j];
      }
    }
    return totals;
  }

  std::int64_t map_values(Formula formula, std::span<const Coefficients> columns,
                          StepOutput output) override {
    const std::vector<double> coefficients = along_run(columns);
    return write_runs(output, [&](double* values, int count) {
      map_run(formula, values, count * cols_, coefficients.data(), run_.size);
    });
  }

  std::int64_t scale_rows(StepOutput output) override {
    return write_runs(
        output, [&](double* values, int count) { unit_length_run(values, count, rows_.cols); });
  }

  std::int64_t project(const core::Projection& projection, StepOutput output) override {
    return output.is_float64 ? project_as<double>(projection, output)
                             : project_as<float>(projection, output);
  }

 private:
  template <class Real>
  std::int64_t project_as(const core::Projection& projection, StepOutput output) {
    const std::vector<double> centering = along_run<Coefficients>(projection.origin);
    const auto width = static_cast<int>(projection.offset.size());
    const int stride = round_up(width, PaddedProjection<Real>::padding);
    Buffer<Real> weights = memory_.take<Real>((cols_ + 1) * stride);
    std::ranges::fill(weights, Real{0});
    for (std::int64_t col = 0; col < cols_; ++col) {
      std::copy_n(&projection.weights[col * width], width, &weights[col * stride]);
    }
    Real* offset = &weights[cols_ * stride];
    std::ranges::copy(projection.offset, offset);
    const PaddedProjection<Real> padded{weights.data(), offset, rows_.cols, width, stride};

    // Weights that stay in the cache allow short blocks, whose traffic overlaps the arithmetic.
    const int block_rows = cols_ >= 16 && cols_ <= 64 ? run_padding : product_rows;
    const std::int64_t cost = cols_ + cols_ * stride / 16;
    const std::int64_t item_rows = round_up(rows_for(cost), block_rows);
    share(divide_up(rows_.count, item_rows), static_cast<double>(rows_.count * cost),
          block_size() + block_rows * (cols_ + stride), [&](std::int64_t item, double* block) {
            auto* scratch = reinterpret_cast<Real*>(block + block_size());
            const RowRange range = part_of({0, rows_.count}, item, item_rows);
            for_each_group(range, block_rows, [&](auto first, int count) {
              load_centered(first, count, centering, block);
              note_fault(project_rows(block, count, padded, scratch, output, first * width));
            });
          });
    return fault_;
  }

  /// The rows of one item of work, if each takes `cost` operations: whole runs, for about 100 us.
  [[nodiscard]] std::int64_t rows_for(std::int64_t cost) const {
    return round_up(std::max<std::int64_t>((1 << 18) / cost, 256), run_.rows);
  }

  /// Room for the rows of a product, and for what padded runs and tiles read beyond them.
  [[nodiscard]] std::int64_t block_size() const { return product_rows * cols_ + run_padding; }

  /// Calls body(item, scratch) for each item. A worker's scratch starts out as zeros.
  void share(std::int64_t items, double operations, std::int64_t scratch_size,
             const std::function<void(std::int64_t, double*)>& body) {
    const std::int64_t wanted = std::min<std::int64_t>(threads_.workers_for(operations), items);
    PlainScratch scratch(memory_, wanted, scratch_size);
    threads_.run(items, scratch.workers(),
                 [&](std::int64_t item, int worker) { body(item, scratch[worker]); });
  }

  /// One structure for each column, repeated along a run and stored by field.
  template <class Struct>
  [[nodiscard]] std::vector<double> along_run(std::span<const Struct> columns) const {
    std::vector<double> run(FieldsOf<Struct>{}.size() * run_.size);
    for (std::int64_t i = 0; i < run_.size; ++i) {
      const auto fields = std::bit_cast<FieldsOf<Struct>>(columns[i % cols_]);
      for (std::size_t f = 0; f < fields.size(); ++f) run[f * run_.size + i] = fields[f];
    }
    return run;
  }

  void fold_run(const double* run, ColumnSums* columns) const {
    std::fill_n(columns, cols_, ColumnSums{});
    for (std::int64_t i = 0; i < run_.rows * cols_; ++i) {
      FieldsOf<ColumnSums> fields;
      for (std::size_t f = 0; f < fields.size(); ++f) fields[f] = run[f * run_.size + i];
      columns[i % cols_].merge(std::bit_cast<ColumnSums>(fields));
    }
  }

  void load_centered(std::int64_t start, int size, const std::vector<double>& centering,
                     double* block) const {
    for_each_group({start, start + size}, run_.rows, [&](auto first, int count) {
      double* values = block + (first - start) * cols_;
      load_rows(rows_, first, count, values);
      map_run(Formula::subtract, values, count * cols_, centering.data(), run_.size);
    });
  }

  std::int64_t write_runs(StepOutput output, const std::function<void(double*, int)>& compute) {
    const std::int64_t item_rows = rows_for(cols_);
    share(divide_up(rows_.count, item_rows), static_cast<double>(rows_.count * cols_), run_.size,
          [&](std::int64_t item, double* values) {
            const RowRange range = part_of({0, rows_.count}, item, item_rows);
            for_each_group(range, run_.rows, [&](auto first, int count) {
              load_rows(rows_, first, count, values);
              compute(values, count);
              note_fault(store_run(values, count * cols_, output, first * cols_));
            });
          });
    return fault_;
  }

  /// Keeps the least index. -1 is none.
  void note_fault(std::int64_t index) {
    if (index < 0) return;
    std::int64_t seen = fault_;
    while (index < seen && !fault_.compare_exchange_weak(seen, index)) {
    }
  }

  core::ThreadPool& threads_;
  std::int64_t cols_;
  RunShape run_;
  std::atomic<std::int64_t> fault_{no_fault};
};

}  // namespace

std::unique_ptr<core::Columns> make_columns(core::Executor& executor, const AnyMatrix& points) {
  return std::make_unique<Columns>(executor, points);
}

}  // namespace warpmeans::cpu
