// Checks and applies a saved model.
#include "warpmeans/saved_model.hpp"

#include <algorithm>
#include <string>

#include "algorithms/preprocess/step.hpp"
#include "backends/feed.hpp"
#include "kernels/common/rows.hpp"
#include "runtime/checks.hpp"
#include "runtime/memory.hpp"
#include "warpmeans/predict.hpp"

namespace warpmeans {
namespace {

/// Returns the model's centers.
MatrixView<double> check_against(const AnyMatrix& points, const SavedModel& model) {
  const MatrixView<double> centers = model.centers_view();
  if (points.cols == std::ssize(model.columns)) return centers;
  throw InvalidArgument("points", "must have " + std::to_string(model.columns.size()) +
                                      " columns for the model, not " + std::to_string(points.cols));
}

Buffer<double> apply_steps(AnyMatrix points, std::span<const Step> steps,
                           const StepOptions& options, const Device& device) {
  Buffer<double> result;
  for (const Step& step : steps) {
    result = detail::apply_step<double>(nullptr, points, step, detail::Direction::forward, options,
                                        device);
    points = result.view(cols_out(step));
  }
  return result;
}

/// Takes host rows through the steps a chunk at a time, so that their float64 copies stay small.
Buffer<std::int32_t> predict_in_chunks(const AnyMatrix& points, std::span<const Step> steps,
                                       MatrixView<double> centers, const PredictOptions& options,
                                       const Device& device) {
  core::check_shape("points", points);
  std::int64_t widest = 0;
  for (const Step& step : steps) widest = std::max(widest, cols_out(step));
  // Each chunk prepares the steps and the centers again, so it needs enough rows to repay that.
  const std::int64_t chunk_rows =
      std::min(points.rows, std::max({(1 << 20) / widest, 32 * centers.rows, std::int64_t{2048}}));

  const auto allocator = device.allocator() ? device.allocator() : core::host_allocator();
  const auto take = [&]<class T>(T /*type*/, std::size_t count) -> Buffer<T> {
    return {core::allocate(allocator, count * sizeof(T), MemorySpace::host, nullptr), count,
            MemorySpace::host};
  };
  Buffer<std::int32_t> labels = take(std::int32_t{}, points.rows);
  Buffer<double> copies = take(0.0, std::min<std::size_t>(steps.size(), 2) * chunk_rows * widest);

  const StepOptions applying{options.memory_limit, options.progress};
  for (std::int64_t first = 0; first < points.rows; first += chunk_rows) {
    AnyMatrix chunk = core::rows_in(points, {first, std::min(first + chunk_rows, points.rows)});
    try {
      for (std::size_t i = 0; i < steps.size(); ++i) {
        const std::span<double> copy(&copies[i % 2 * chunk_rows * widest],
                                     chunk.rows * cols_out(steps[i]));
        detail::apply_step(&copy, chunk, steps[i], detail::Direction::forward, applying, device);
        chunk = MatrixView<double>(copy.data(), chunk.rows, cols_out(steps[i]));
      }
      predict_into(std::span(&labels[first], chunk.rows), chunk, centers, options, device);
    } catch (const InvalidData& error) {
      if (error.row() < 0) throw;
      throw InvalidData(error.matrix(), first + error.row(), error.column(), error.problem(),
                        error.value());
    }
  }
  return labels;
}

}  // namespace

MatrixView<double> SavedModel::centers_view() const {
  std::int64_t cols = std::ssize(columns);
  core::check_range("the number of columns", cols, 1, core::max_cols);
  core::check_clustering_metric(metric);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    preprocess::check_step(steps[i]);
    if (cols_in(steps[i]) != cols) {
      throw InvalidArgument("steps", "do not fit together: step " + std::to_string(i) + " takes " +
                                         std::to_string(cols_in(steps[i])) + " columns, but gets " +
                                         std::to_string(cols));
    }
    cols = cols_out(steps[i]);
  }
  if (centers.empty() || centers.size() % cols != 0) {
    throw InvalidArgument("centers", "must be one or more rows of " + std::to_string(cols) +
                                         " values, not " + std::to_string(centers.size()) +
                                         " values");
  }
  if (!std::ranges::all_of(centers, [](double value) { return usable(value); })) {
    throw InvalidArgument("centers", "must be finite and within 1e150 of 0");
  }
  return {centers.data(), centers.size() / cols, cols};
}

Buffer<double> transform(const AnyMatrix& points, const SavedModel& model,
                         const StepOptions& options, const Device& device) {
  check_against(points, model);
  if (!model.steps.empty()) return apply_steps(points, model.steps, options, device);
  const Step copy =
      ScaleStep{std::vector<double>(points.cols, 0.0), std::vector<double>(points.cols, 1.0)};
  return apply_steps(points, {&copy, 1}, options, device);
}

Buffer<std::int32_t> predict(const AnyMatrix& points, const SavedModel& model,
                             const StepOptions& options, const Device& device) {
  const MatrixView<double> centers = check_against(points, model);
  const PredictOptions labeling{
      .metric = model.metric, .memory_limit = options.memory_limit, .progress = options.progress};
  if (model.steps.empty()) return predict(points, centers, labeling, device);
  // Ranks differ in their chunks, and a row's label needs no other rank.
  const Device alone = device.with_communicator(nullptr);
  if (points.space == MemorySpace::host) {
    return predict_in_chunks(points, model.steps, centers, labeling, alone);
  }
  const Buffer<double> prepared = apply_steps(points, model.steps, options, alone);
  return predict(prepared.view(centers.cols), centers, labeling, alone);
}

}  // namespace warpmeans
