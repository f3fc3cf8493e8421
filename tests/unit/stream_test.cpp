// `partial_fit` on chunks that come in a bad order.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "tests/support/matrix.hpp"

namespace warpmeans::test {
namespace {

template <class Key>
Table ordered_by(const Table& points, Key key) {
  std::vector<std::int64_t> order(points.rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, key);
  Table ordered(points.rows, points.cols);
  for (std::int64_t row = 0; row < points.rows; ++row) {
    std::copy_n(&points.at(order[row], 0), points.cols, &ordered.at(row, 0));
  }
  return ordered;
}

void feed(MiniBatchState& state, const Table& points, std::int64_t chunk,
          const MiniBatchOptions& options) {
  for (std::int64_t first = 0; first < points.rows;) {
    const std::int64_t least = state.rows == 0 ? options.k : 1;
    const std::int64_t rows = std::min(std::max(chunk, least), points.rows - first);
    partial_fit(state, MatrixView<double>(&points.at(first, 0), rows, points.cols), options);
    first += rows;
  }
}

double inertia_at(const Table& points, const MiniBatchState& state) {
  return inertia(points.view(),
                 MatrixView<double>(state.means.data(), state.weights.size(), points.cols));
}

TEST(Stream, AnyOrderComesCloseToAFullFit) {
  constexpr std::int32_t k = 10;
  for (const Table& points : {blobs(gaussian(k, 8, 1), 6000, 0.1),
                              blobs(gaussian(k, 40, 2), 6000, 0.5), gaussian(6000, 1)}) {
    const double full = fit(points.view(), {.k = k}).inertia;
    for (const Table& ordered :
         {ordered_by(points, [&](std::int64_t row) { return points.at(row, 0); }),
          ordered_by(points, [&](std::int64_t row) { return row % k; })}) {
      for (const std::int64_t chunk : {1, 20, 300, 3000}) {
        MiniBatchState state;
        feed(state, ordered, chunk, {.k = k, .compute_labels = false});
        EXPECT_LT(inertia_at(points, state), 1.5 * full) << points.cols << " " << chunk;
        EXPECT_NEAR(std::reduce(state.weights.begin(), state.weights.end()), 6000, 1e-6);
      }
    }
  }
}

TEST(Stream, KeepsGroupsThatLaterChunksLack) {
  Table centers = gaussian(8, 16, 1);
  const Table early = blobs(centers, 4000, 0.3);
  centers.rows = 2;
  MiniBatchState state = minibatch_fit(early.view(), {.k = 8}).state;
  const double before = inertia_at(early, state);
  feed(state, blobs(centers, 100'000, 0.3, 1), 1000, {});
  EXPECT_LT(inertia_at(early, state), 1.01 * before);
}

TEST(Stream, ARareGroupThatComesLateGetsACenter) {
  const Table centers{{0, 0}, {20, 0}};
  MiniBatchState state;
  feed(state, blobs(centers, 50'000, 1), 1000, {.k = 3});
  // No chunk's far row is worth a center by itself.
  Table later = blobs(centers, 50'000, 1, 1);
  for (std::int64_t row = 0; row < later.rows; row += 500) later.at(row, 1) += 50;
  feed(state, later, 500, {});
  EXPECT_LT(inertia_at(later, state), 2.1 * 50'000);
}

TEST(Stream, RevivesCentersThatNeverLeftTheirSeeds) {
  const Table points = gaussian(1400, 96);
  MiniBatchState state;
  for (int pass = 0; pass < 4; ++pass) feed(state, points, 280, {.k = 200});
  const std::vector<std::int64_t> sizes = partial_fit(state, points.view(), {}).sizes;
  EXPECT_LE(std::ranges::count_if(sizes, [](std::int64_t rows) { return rows <= 1; }), 10);
}

TEST(Stream, MovesNoCenterIfToldNotTo) {
  MiniBatchState state;
  partial_fit(state, Table{{0}, {1}}.view(), {.k = 2});
  MiniBatchState fixed = state;
  fixed.drifts.clear();  // as in a state of five fields
  partial_fit(state, Table{{100}}.view(), {});
  partial_fit(fixed, Table{{100}}.view(), {.reassignment_ratio = 0});
  EXPECT_EQ(std::ranges::max(state.means), 100);
  EXPECT_EQ(std::ranges::max(fixed.means), 50.5);
}

}  // namespace
}  // namespace warpmeans::test
