// Preprocessing on a card.
#include <algorithm>
#include <cmath>

#include "backends/cuda/columns/columns.hpp"
#include "backends/cuda/platform/blas.hpp"
#include "backends/cuda/platform/card.hpp"
#include "backends/cuda/platform/launch.cuh"
#include "backends/cuda/platform/primitives.hpp"
#include "backends/cuda/upload.hpp"
#include "kernels/cuda/columns/step_columns.cuh"
#include "kernels/cuda/columns/step_rows.cuh"

namespace warpmeans::cuda {
namespace {

unsigned blocks_for(std::int64_t items, int items_per_block = step_threads) {
  return static_cast<unsigned>(divide_up(items, items_per_block));
}

Rows slice_of(Rows rows, RowRange range) {
  rows.data = with_element_type(rows.type, [&](auto tag) -> const void* {
    return rows.typed<decltype(tag)>(range.begin).first;
  });
  rows.count = range.size();
  return rows;
}

class Columns final : public core::Columns {
 public:
  Columns(const Context& context, const AnyMatrix& points)
      : context_(context),
        points_(bring_to_card(context_, "points", points)),
        rows_(points_.rows) {}

  std::vector<ColumnSums> sum_columns(RowRange range, Curve curve,
                                      std::span<const ColumnScaling> scalings) override {
    const int cols = rows_.cols;
    const std::int64_t groups = groups_for(range.size());
    const Buffer<ColumnScaling> column_scalings = context_.upload(scalings);
    Buffer<ColumnSums> partial = context_.memory.take<ColumnSums>(groups * cols);
    launch(context_, sum_column_groups, blocks_for(groups * cols), step_threads, 0,
           slice_of(rows_, range), groups, curve, column_scalings.data(), partial.data());
    const auto fewer = static_cast<std::int64_t>(std::sqrt(static_cast<double>(groups)));
    launch(context_, fold_column_groups, blocks_for(fewer * cols), step_threads, 0, partial.data(),
           groups, cols, fewer);
    launch(context_, fold_column_groups, blocks_for(cols), step_threads, 0, partial.data(), fewer,
           cols, std::int64_t{1});
    return context_.download(partial.data(), cols);
  }

  std::vector<double> select(std::span<const std::int64_t> ranks) override {
    const std::size_t per_column = ranks.size() / rows_.cols;
    const Buffer<std::int64_t> wanted = context_.upload(ranks);
    Buffer<double> selected = context_.memory.take<double>(ranks.size());
    Buffer<std::uint64_t> keys = context_.memory.take<std::uint64_t>(rows_.count);
    // Sorting keys alone would be one more copy of CUB's sort to compile.
    Buffer<std::int32_t> unread = context_.zeros<std::int32_t>(rows_.count);
    for (int col = 0; col < rows_.cols; ++col) {
      context_.monitor.poll();
      launch(context_, write_rank_keys, blocks_for(rows_.count), step_threads, 0, rows_, col,
             keys.data());
      sort_pairs(context_, keys.data(), unread.data(), rows_.count);
      launch(context_, read_rank_keys, 1, static_cast<unsigned>(per_column), 0, keys.data(),
             wanted.data() + col * per_column, selected.data() + col * per_column);
    }
    return context_.download(selected.data(), selected.size());
  }

  std::vector<double> scatter(std::span<const Coefficients> origin) override {
    const std::int64_t cols = rows_.cols;
    const Buffer<Coefficients> centering = context_.upload(origin);
    Buffer<double> sums = context_.zeros<double>(cols * cols);
    Buffer<unsigned long long> fault = context_.zeros<unsigned long long>(1);
    Blas blas(context_);
    // A float64 copy of an eighth of the rows is a quarter of a float32 input.
    const auto budget = static_cast<std::int64_t>(
        std::min(context_.memory.available(), std::size_t{256} << 20) / (cols * sizeof(double)));
    const std::int64_t part_rows = std::clamp<std::int64_t>(budget, 1, rows_.count / 8 + 1);
    Buffer<double> centered = context_.memory.take<double>(part_rows * cols);
    for (std::int64_t first = 0; first < rows_.count; first += part_rows) {
      if (first > 0) context_.checkpoint();
      const Rows part = slice_of(rows_, {first, std::min(first + part_rows, rows_.count)});
      map(part, Formula::subtract, centering.data(), {{centered.data(), true}, fault.data()});
      blas.add_outer_products(centered.data(), static_cast<int>(part.count), rows_.cols,
                              sums.data());
    }
    return context_.download(sums.data(), sums.size());
  }

  std::int64_t map_values(Formula formula, std::span<const Coefficients> columns,
                          StepOutput output) override {
    const Buffer<Coefficients> coefficients = context_.upload(columns);
    return write(output, rows_.cols,
                 [&](CheckedOutput checked) { map(rows_, formula, coefficients.data(), checked); });
  }

  std::int64_t scale_rows(StepOutput output) override {
    return write(output, rows_.cols, [&](CheckedOutput checked) {
      launch(context_, scale_to_unit_length, blocks_for(rows_.count), step_threads, 0, rows_,
             checked);
    });
  }

  std::int64_t project(const core::Projection& projection, StepOutput output) override {
    const Buffer<Coefficients> origin = context_.upload(projection.origin);
    const Buffer<double> weights = context_.upload(projection.weights);
    const Buffer<double> offset = context_.upload(projection.offset);
    const CardProjection on_card{origin.data(), weights.data(), offset.data(),
                                 static_cast<int>(offset.size())};
    return write(output, on_card.width, [&](CheckedOutput checked) {
      launch(context_, output.is_float64 ? project_rows<double> : project_rows<float>,
             blocks_for(rows_.count, ProjectionTile::rows), step_threads, 0, rows_, on_card,
             checked);
    });
  }

 private:
  [[nodiscard]] bool on_card() const { return context_.input_space == MemorySpace::device; }

  /// Threads for each column: enough to fill the card, if each then has 32 rows.
  [[nodiscard]] std::int64_t groups_for(std::int64_t rows) const {
    const std::int64_t resident = std::int64_t{context_.card.multiprocessors} * 2048;
    return std::clamp<std::int64_t>(resident / rows_.cols, 1, rows / 32 + 1);
  }

  void map(const Rows& rows, Formula formula, const Coefficients* columns, CheckedOutput output) {
    const std::int64_t groups = groups_for(rows.count);
    launch(context_, map_column_groups, blocks_for(groups * rows.cols), step_threads, 0, rows,
           groups, formula, columns, output);
  }

  /// Has `queue` write n x `width` results on the card, and brings them to where the input lives.
  template <class Queue>
  std::int64_t write(StepOutput output, std::int64_t width, const Queue& queue) {
    Buffer<std::byte> staging;
    if (on_card()) {
      check_on_card("results", output.data, context_.card.ordinal);
    } else {
      const std::size_t element = output.is_float64 ? sizeof(double) : sizeof(float);
      staging = context_.memory.take<std::byte>(rows_.count * width * element);
    }
    Buffer<unsigned long long> fault =
        context_.upload(std::vector<unsigned long long>{core::no_fault});
    queue({{on_card() ? output.data : staging.data(), output.is_float64}, fault.data()});
    context_.copy(output.data, staging.data(), staging.size());
    // An exception would free the target while the copy is still queued.
    if (!staging.empty()) context_.synchronize();
    return static_cast<std::int64_t>(context_.download(fault.data(), 1).front());
  }

  Context context_;
  CardMatrix points_;
  Rows rows_;
};

}  // namespace

std::unique_ptr<core::Columns> make_columns(const Context& context, const AnyMatrix& points) {
  return std::make_unique<Columns>(context, points);
}

}  // namespace warpmeans::cuda
