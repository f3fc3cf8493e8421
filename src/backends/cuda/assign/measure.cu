#include "backends/cuda/assign/measure.hpp"

#include <algorithm>
#include <cstddef>

#include "backends/cuda/platform/launch.cuh"
#include "backends/cuda/platform/primitives.hpp"
#include "kernels/cuda/assign/inertia.cuh"
#include "kernels/cuda/assign/rank_rows.cuh"
#include "kernels/cuda/assign/transform.cuh"

namespace warpmeans::cuda {
namespace {

struct Ranking {
  std::vector<std::uint64_t> keys;
  std::vector<std::int32_t> rows;
};

/// The `count` rows of least key, ties to the lowest row. `rank(range, keys, rows)` queues the
/// kernel that writes them. Sorting takes 24 bytes a row, so a quarter of the rows at a time is
/// sorted behind the top rows so far.
template <class Rank>
Ranking least_keys(const Context& context, std::int64_t count, Rank rank) {
  const std::int64_t rows = context.rows.count;
  const std::int64_t part_size = std::max<std::int64_t>(divide_up(rows, 4), 1024);
  const std::int64_t capacity = std::min(rows, count + part_size);
  Buffer<std::uint64_t> keys = context.memory.take<std::uint64_t>(capacity);
  Buffer<std::int32_t> ranked = context.memory.take<std::int32_t>(capacity);
  std::int64_t kept = 0;
  context.for_each_row_range(part_size, [&](RowRange range) {
    rank(range, keys.data() + kept, ranked.data() + kept);
    sort_pairs(context, keys.data(), ranked.data(), kept + range.size());
    kept = std::min(count, kept + range.size());
  });
  return {context.download(keys.data(), kept), context.download(ranked.data(), kept)};
}

}  // namespace

std::vector<ExactSum> measure_inertias(const Context& context, Pass pass) {
  const int models = pass.models.count;
  Buffer<ExactSum> sums = context.zeros<ExactSum>(models);
  context.for_each_row_range(
      context.rows_per_launch(canonical_cost * models * pass.rows.cols), [&](RowRange range) {
        pass.range = range;
        launch(context, sum_inertia,
               grid_by_model(context, models, range.size(), subwarps_per_block(pass.rows.cols)),
               block_threads, 0, pass, sums.data());
      });
  return context.download(sums.data(), models);
}

core::RowList farthest_rows(const Context& context, Pass pass, int model, std::int64_t count) {
  const Ranking top =
      least_keys(context, count, [&](RowRange range, std::uint64_t* keys, std::int32_t* rows) {
        pass.range = range;
        launch(context, rank_by_distance,
               grid_for(context, range.size(), subwarps_per_block(pass.rows.cols)), block_threads,
               0, pass, model, keys, rows);
      });
  const auto off_center = std::ranges::find(top.keys, falling_key(0)) - top.keys.begin();
  return {top.rows.begin(), top.rows.begin() + off_center};
}

core::RowList draw_rows(const Context& context, std::uint64_t key, std::int64_t count) {
  const Ranking top =
      least_keys(context, count, [&](RowRange range, std::uint64_t* keys, std::int32_t* rows) {
        launch(context, rank_by_priority, grid_for(context, range.size(), block_threads),
               block_threads, 0, context.rows, range, key, keys, rows);
      });
  return {top.rows.begin(), top.rows.end()};
}

void transform(const Context& context, const core::Centers& centers, void* distances) {
  const Rows& rows = context.rows;
  const Buffer<double> card_centers = context.upload(centers);
  const auto k = static_cast<int>(centers.size() / rows.cols);
  const std::size_t row_bytes =
      k * (rows.type == ElementType::float64 ? sizeof(double) : sizeof(float));
  std::int64_t part_size = context.rows_per_launch(canonical_cost * std::ssize(centers));

  // Distances for the host pass through a buffer that is linear in the rows.
  Buffer<std::byte> staging;
  if (context.input_space == MemorySpace::host) {
    const std::size_t available =
        std::min<std::size_t>(32 * rows.count, context.memory.available());
    part_size =
        std::clamp<std::int64_t>(static_cast<std::int64_t>(available / row_bytes), 1, part_size);
    staging = context.memory.take<std::byte>(part_size * row_bytes);
  }
  context.for_each_row_range(part_size, [&](RowRange range) {
    std::byte* target = static_cast<std::byte*>(distances) + range.begin * row_bytes;
    launch(context, transform_rows,
           grid_for(context, range.size() * k, subwarps_per_block(rows.cols)), block_threads, 0,
           rows, range, card_centers.data(), k, staging.empty() ? target : staging.data());
    if (!staging.empty()) context.copy(target, staging.data(), range.size() * row_bytes);
  });
  context.synchronize();
}

}  // namespace warpmeans::cuda
