// Sizes and allocates the Yinyang bounds, and launches the sort of the active rows.
#include "backends/cuda/assign/yinyang_state.cuh"

#include <algorithm>
#include <span>
#include <vector>

#include "backends/cuda/assign/center_order.hpp"
#include "backends/cuda/platform/launch.cuh"
#include "kernels/cuda/assign/yinyang/sort_rows.cuh"

namespace warpmeans::cuda {
namespace {

constexpr int min_groups = bounds_per_load;

/// The least shift that leaves `items` with at most `limit` different values.
int shift_to_fit(int items, int limit) {
  int shift = 0;
  while ((items - 1) >> shift >= limit) ++shift;
  return shift;
}

}  // namespace

int YinyangState::groups_that_fit(const Context& context, const ModelSet& models,
                                  const HalfRows& copy, std::size_t reserve) {
  if (divide_up(models.max_k(), warp_tile) < min_groups) return 0;
  const Rows& rows = context.rows;
  // docs/guarantees.md allows each row 0.6 of its float32 size and 64 bytes, and the bounds take
  // what is left. The result's labels, a refill's scratch and the longer list of pairs take 15 of
  // them.
  const std::size_t taken = copy.pitch * sizeof(__half) + sizeof(RowTerms) + 15 +
                            (rows.scales != nullptr ? sizeof *rows.scales : 0) +
                            (rows.weights != nullptr ? sizeof *rows.weights : 0) +
                            (rows.positions != nullptr ? sizeof *rows.positions : 0);
  const double promised = 2.4 * rows.cols + 64 - static_cast<double>(taken);
  const std::size_t tables = 3 * sizeof(float) * models.end().first_half +
                             models.count() * (sizeof(SortedRows::Keys) + 1024);
  const double allowed =
      (static_cast<double>(context.memory.available()) - static_cast<double>(reserve + tables)) /
      static_cast<double>(rows.count);
  const double for_bounds =
      std::min(promised, allowed) / models.count() - sizeof(UpperBound) - sizeof(std::int32_t);
  const double groups = std::clamp<double>(for_bounds / sizeof(__half), 0, context.plan.max_groups);
  return static_cast<int>(groups) / bounds_per_load * bounds_per_load;
}

YinyangState::YinyangState(const Context& context, const ModelSet& models, int max_groups) {
  const int center_tiles = divide_up(models.max_k(), warp_tile);
  const int shift = shift_to_fit(center_tiles, max_groups);
  const int pitch = round_up(divide_up(center_tiles, 1 << shift), bounds_per_load);
  const std::size_t count = models.count();
  const std::size_t rows = count * context.rows.count;
  order(context, models);
  payoffs_ = context.upload(std::vector<FilterPayoff>(count));
  drifts_ = context.zeros<float>(count * pitch);
  moves_ = context.zeros<unsigned>(count * pitch);
  center_drifts_ = context.zeros<float>(models.end().first_half);
  upper_bounds_ = context.all_bits_set<UpperBound>(rows);
  lower_bounds_ = context.all_bits_set<__half>(rows * pitch);
  groups_ = {shift,
             pitch,
             payoffs_.data(),
             drifts_.data(),
             moves_.data(),
             center_drifts_.data(),
             upper_bounds_.data(),
             lower_bounds_.data()};
  keys_ = context.zeros<SortedRows::Keys>(count);
  list_ = context.memory.take<std::int32_t>(rows);
  sorted_ = {keys_.data(), list_.data(), shift_to_fit(models.max_k(), sort_keys)};
}

void YinyangState::order(const Context& context, const ModelSet& models) {
  const int cols = context.rows.cols;
  std::vector<std::int32_t> positions(models.clusters());
  std::vector<std::int32_t> labels(models.end().first_half);
  for (int model = 0; model < models.count(); ++model) {
    const Shape& shape = models.shape(model);
    const std::vector<std::int32_t> ordered = order_centers(
        std::span(models.starts()).subspan(shape.first * cols, std::int64_t{shape.k} * cols), cols,
        warp_tile);
    for (int position = 0; position < shape.k; ++position) {
      labels[shape.first_half + position] = ordered[position];
      positions[shape.first + ordered[position]] = position;
    }
  }
  positions_ = context.upload(positions);
  labels_ = context.upload(labels);
}

void YinyangState::attach(HalfScreen& screen) const {
  screen.positions = positions_.data();
  screen.labels = labels_.data();
  screen.groups = groups_;
}

SortedRows YinyangState::sort(const Context& context, const Pass& pass,
                              const HalfScreen& screen) const {
  const unsigned grid = grid_by_model(context, pass.models.count, pass.range.size(),
                                      sort_rows_per_thread * block_threads, 4);
  launch(context, count_active_rows, grid, block_threads, 0, pass, screen, sorted_);
  launch(context, list_active_rows, grid, block_threads, 0, pass, screen, sorted_);
  return sorted_;
}

}  // namespace warpmeans::cuda
