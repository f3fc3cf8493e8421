#include "backends/cuda/assign/band_state.cuh"

#include <algorithm>
#include <span>
#include <vector>

#include "backends/cuda/assign/center_order.hpp"
#include "backends/cuda/platform/launch.cuh"
#include "kernels/cuda/assign/yinyang/sort_rows.cuh"

namespace warpmeans::cuda {
namespace {

constexpr int least_bands = floors_per_load;

/// The least shift that leaves `items` with at most `limit` different values.
int shift_to_fit(int items, int limit) {
  int shift = 0;
  while ((items - 1) >> shift >= limit) ++shift;
  return shift;
}

}  // namespace

int BandState::bands_that_fit(const Context& context, const ModelSet& models, const HalfRows& copy,
                              std::size_t reserve) {
  if (divide_up(models.max_k(), half_group) < least_bands) return 0;
  const Rows& rows = context.rows;
  // The promise is 0.6 of a float32 row and 64 bytes. The result's labels, a refill's scratch and
  // the longer list of pairs take 15 of them.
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
  const double for_floors =
      std::min(promised, allowed) / models.count() - sizeof(Anchor) - sizeof(std::int32_t);
  const double bands = std::clamp<double>(for_floors / sizeof(__half), 0, context.plan.most_bands);
  return static_cast<int>(bands) / floors_per_load * floors_per_load;
}

BandState::BandState(const Context& context, const ModelSet& models, int most_bands) {
  const int groups = divide_up(models.max_k(), half_group);
  const int shift = shift_to_fit(groups, most_bands);
  const int pitch = round_up(divide_up(groups, 1 << shift), floors_per_load);
  const std::size_t count = models.count();
  const std::size_t rows = count * context.rows.count;
  order(context, models);
  yields_ = context.upload(std::vector<BandYield>(count));
  drifts_ = context.zeros<float>(count * pitch);
  moves_ = context.zeros<unsigned>(count * pitch);
  paths_ = context.zeros<float>(models.end().first_half);
  anchors_ = context.all_bits_set<Anchor>(rows);
  floors_ = context.all_bits_set<__half>(rows * pitch);
  bands_ = {shift,         pitch,         yields_.data(),  drifts_.data(),
            moves_.data(), paths_.data(), anchors_.data(), floors_.data()};
  keys_ = context.zeros<SortedRows::Keys>(count);
  list_ = context.memory.take<std::int32_t>(rows);
  sorted_ = {keys_.data(), list_.data(), shift_to_fit(models.max_k(), sort_keys)};
}

void BandState::order(const Context& context, const ModelSet& models) {
  const int cols = context.rows.cols;
  std::vector<std::int32_t> places(models.clusters());
  std::vector<std::int32_t> labels(models.end().first_half);
  for (int model = 0; model < models.count(); ++model) {
    const Shape& shape = models.shape(model);
    const std::vector<std::int32_t> ordered = order_centers(
        std::span(models.starts()).subspan(shape.first * cols, std::int64_t{shape.k} * cols), cols,
        half_group);
    for (int place = 0; place < shape.k; ++place) {
      labels[shape.first_half + place] = ordered[place];
      places[shape.first + ordered[place]] = place;
    }
  }
  places_ = context.upload(places);
  labels_ = context.upload(labels);
}

void BandState::attach(HalfScreen& screen) const {
  screen.places = places_.data();
  screen.labels = labels_.data();
  screen.bands = bands_;
}

SortedRows BandState::sort(const Context& context, const Pass& pass,
                           const HalfScreen& screen) const {
  const unsigned grid = grid_by_model(context, pass.models.count, pass.range.size(),
                                      sort_rows_per_thread * block_threads, 4);
  launch(context, count_open_rows, grid, block_threads, 0, pass, screen, sorted_);
  launch(context, list_open_rows, grid, block_threads, 0, pass, screen, sorted_);
  return sorted_;
}

}  // namespace warpmeans::cuda
