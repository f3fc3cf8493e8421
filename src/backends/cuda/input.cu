#include "backends/cuda/input.hpp"

#include <algorithm>
#include <vector>

#include "backends/cuda/platform/launch.cuh"
#include "backends/cuda/platform/primitives.hpp"
#include "kernels/cuda/select_rows.cuh"
#include "kernels/cuda/survey.cuh"

namespace warpmeans::cuda {
namespace {

template <class... Params, class... Args>
Survey run_survey(const Context& context, void (*kernel)(Params...), unsigned grid, Args... args) {
  Buffer<Survey> survey = context.upload(std::vector<Survey>(1));
  launch(context, kernel, grid, block_threads, 0, args..., survey.data());
  return context.download(survey.data(), 1).front();
}

core::Fault fault_at(const Context& context, const Rows& rows, Word index) {
  const auto row = static_cast<std::int64_t>(index / rows.cols);
  const auto col = static_cast<int>(index % rows.cols);
  return {row, col, read_rows(context, rows, {&row, 1})[col]};
}

}  // namespace

cudaError_t load_first_kernel() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, survey_values);
}

core::ValueSurvey survey_points(const Context& context, bool trusted, Buffer<double>& scales) {
  const Rows& rows = context.rows;
  const unsigned grid = grid_for(context, rows.count * rows.cols, 4 * block_threads);
  const Survey values = trusted ? Survey{} : run_survey(context, survey_values, grid, rows);
  if (values.fault != Survey::none) return {fault_at(context, rows, values.fault)};
  const auto smallest = cast_bits<double>(values.smallest);
  if (context.metric != Metric::cosine) {
    return {{}, bit_range(smallest, cast_bits<double>(values.largest), precision_of(rows.type))};
  }

  scales = context.memory.take<double>(rows.count);
  const Survey lengths =
      run_survey(context, survey_lengths,
                 grid_for(context, rows.count, subwarps_per_block(rows.cols)), rows, scales.data());
  if (lengths.fault != Survey::none) return {{static_cast<std::int64_t>(lengths.fault)}};
  // No value of a unit row reaches 2.
  return {{},
          bit_range(smallest * cast_bits<double>(lengths.smallest), 1,
                    precision_of(ElementType::float64))};
}

core::WeightSurvey survey_weights(const Context& context, const Rows& weights) {
  const Survey survey =
      run_survey(context, survey_column, grid_for(context, weights.count, block_threads), weights);
  if (survey.fault != Survey::none) return {.fault = fault_at(context, weights, survey.fault)};
  if (survey.positive == 0) return {};
  return {{},
          static_cast<std::int64_t>(survey.positive),
          cast_bits<double>(survey.smallest),
          cast_bits<double>(survey.largest)};
}

WeightedRows keep_weighted_rows(const Context& context, const Rows& weights,
                                const WeightPlan& plan) {
  const unsigned grid = grid_for(context, weights.count, block_threads);
  WeightedRows kept;
  Buffer<std::int32_t> ranks;
  if (plan.rows < weights.count) {
    kept.positions = context.memory.take<std::int32_t>(plan.rows);
    ranks = context.memory.take<std::int32_t>(weights.count);
    launch(context, mark_positive, grid, block_threads, 0, weights, ranks.data());
    exclusive_scan(context, ranks.data(), weights.count);
  }
  if (!plan.equal) kept.weights = context.memory.take<double>(plan.rows);
  launch(context, keep_positive, grid, block_threads, 0, weights, plan, ranks.data(),
         kept.positions.data(), kept.weights.data());
  return kept;
}

void gather_rows_into(const Context& context, const Rows& rows, std::span<const std::int64_t> list,
                      double* values) {
  if (list.empty()) return;
  const Buffer<std::int64_t> listed = context.upload(list);
  launch(context, gather_rows, grid_for(context, std::ssize(list) * rows.cols, block_threads),
         block_threads, 0, rows, listed.data(), std::ssize(list), values);
}

core::Centers read_rows(const Context& context, const Rows& rows,
                        std::span<const std::int64_t> list) {
  if (list.empty()) return {};
  Buffer<double> values = context.memory.take<double>(list.size() * rows.cols);
  gather_rows_into(context, rows, list, values.data());
  return context.download(values.data(), values.size());
}

void copy_stored_rows(const Context& context, std::span<const std::int64_t> list,
                      std::byte* target) {
  const Rows& rows = context.rows;
  const Buffer<std::int64_t> listed = context.upload(list);
  launch(context, gather_stored_rows,
         grid_for(context, std::ssize(list) * rows.cols, block_threads), block_threads, 0, rows,
         listed.data(), std::ssize(list), target);
}

core::RowList positions(const Context& context, std::span<const std::int64_t> list) {
  if (context.rows.positions == nullptr || list.empty()) return {list.begin(), list.end()};
  Buffer<std::int64_t> listed = context.upload(list);
  launch(context, locate_rows, grid_for(context, std::ssize(list), block_threads), block_threads, 0,
         context.rows, listed.data(), std::ssize(list));
  return context.download(listed.data(), list.size());
}

}  // namespace warpmeans::cuda
