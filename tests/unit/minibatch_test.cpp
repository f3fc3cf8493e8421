// What a mini-batch fit achieves, judged by brute force and by Lloyd.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/support/matrix.hpp"

namespace warpmeans::test {
namespace {

/// Weights of 0, 1 and 2 in turn.
std::vector<double> cycling_weights(std::int64_t rows) {
  std::vector<double> weights(rows);
  for (std::int64_t row = 0; row < rows; ++row) weights[row] = static_cast<double>(row % 3);
  return weights;
}

TEST(MiniBatch, LabelsAndInertiaAreThoseOfTheCenters) {
  const Table points = gaussian(3000, 5);
  const std::vector<double> weights = cycling_weights(points.rows);
  const auto result =
      minibatch_fit(points.view(), {.k = 20, .batch_size = 200, .weights = weights});
  const auto centers = result.centers.view(points.cols);
  EXPECT_EQ(result.labels.to_host(), nearest_labels(points.view(), centers));
  EXPECT_NEAR(result.inertia / brute_inertia(points.view(), centers, weights), 1, 1e-13);
  EXPECT_EQ(result.iterations, 3);
  EXPECT_EQ(result.state.rows, 3 * 2000);
}

TEST(MiniBatch, ClosingCountsEachRowOnceWhateverTheBatchSize) {
  const Table points = gaussian(1009, 2);
  const std::vector<double> weights = cycling_weights(points.rows);
  const Table mean = cluster_means(points.view(), Labels(points.rows), 1, weights);
  for (const std::int64_t size : {1, 7, 100, 400}) {
    const auto result =
        minibatch_fit(points.view(), {.k = 1, .batch_size = size, .weights = weights});
    EXPECT_NEAR(result.centers[0], mean.at(0, 0), 1e-14) << size;
    EXPECT_EQ(result.state.weights, std::vector{1008.0}) << size;
  }
}

TEST(MiniBatch, ThreePassesComeCloseToLloydEvenOverSortedRows) {
  Table points = gaussian(20000, 64);
  std::vector<double> first(points.rows);
  for (std::int64_t row = 0; row < points.rows; ++row) first[row] = points.at(row, 0);
  std::ranges::sort(first);
  for (std::int64_t row = 0; row < points.rows; ++row) points.at(row, 0) = 3 * first[row];
  const double lloyd = fit(points.view(), {.k = 80, .max_iter = 25, .refine = false}).inertia;
  const auto result = minibatch_fit(points.view(), {.k = 80});
  EXPECT_EQ(result.iterations, 3);
  EXPECT_LT(result.inertia, 1.005 * lloyd);
}

TEST(MiniBatch, RevivalFindsTheGroupsThatRandomRowsMiss) {
  const Table points = blobs(gaussian(40, 16, 1), 20000, 0.2);
  MiniBatchOptions options{.k = 40, .init = Init::random_rows, .batch_size = 320};
  const auto found = [&] {
    return same_partition(minibatch_fit(points.view(), options).labels.to_host(),
                          planted_labels(points.rows, 40));
  };
  EXPECT_TRUE(found());
  options.reassignment_ratio = 0;
  EXPECT_FALSE(found());
}

TEST(MiniBatch, AFarRowCostsTheOthersNothing) {
  Table points = blobs(Table{{0, 0}, {9, 0}, {0, 9}}, 6000, 1);
  const double plain = minibatch_fit(points.view(), {.k = 3, .batch_size = 100}).inertia;
  points.at(4321, 1) = 1e30;
  for (const std::uint64_t seed : {0, 1, 2, 3}) {
    const auto result =
        minibatch_fit(points.view(), {.k = 4, .seed = seed, .init_size = 50, .batch_size = 100});
    EXPECT_LT(result.inertia, 1.01 * plain) << seed;
  }
}

TEST(MiniBatch, FewRowsAClusterLeaveNoCenterStarved) {
  // Topics of very unequal size, in columns so many that rows lie far from each other.
  const Table topics = gaussian(40, 96, 1);
  Table points = gaussian(1600, 96);
  Random random(0);
  for (std::int64_t row = 0; row < points.rows; ++row) {
    const auto topic = static_cast<std::int64_t>(random.up_to(40));
    for (int col = 0; col < 96; ++col) points.at(row, col) += 0.5 * topics.at(topic, col);
  }
  for (const std::int32_t k : {50, 200}) {
    const double lloyd = fit(points.view(), {.k = k, .refine = false}).inertia;
    const auto result = minibatch_fit(points.view(), {.k = k, .batch_size = 200});
    EXPECT_LE(std::ranges::count_if(result.sizes, [](auto rows) { return rows <= 1; }), k / 50);
    EXPECT_LT(result.inertia, lloyd) << k;
  }
}

TEST(MiniBatch, AmpleRowsAreSampledUnlessTheirWeightsDiffer) {
  const Table points = gaussian(150'000, 1);
  EXPECT_LT(minibatch_fit(points.view(), {.k = 2}).state.rows, points.rows);
  std::vector<double> weights(points.rows, 1);
  weights[77'777] = 1e15;
  const auto result = minibatch_fit(points.view(), {.k = 1, .weights = weights});
  EXPECT_NEAR(result.centers[0], points.at(77'777, 0), 1e-8);
}

TEST(MiniBatch, TakesTheLargestValuesAllowed) {
  for (std::int64_t rows = 1; rows < 100; ++rows) {
    MiniBatchState state;
    const MatrixView<double> points(&max_magnitude, rows, 1, {0, 0});
    EXPECT_DOUBLE_EQ(partial_fit(state, points, {.k = 1}).centers[0], max_magnitude);
  }
}

TEST(MiniBatch, EmptyClustersAreRefilled) {
  const Table points = gaussian(600, 2);
  const Table start{{0, 0}, {1e3, 0}, {0, 1e3}};
  const auto result = minibatch_fit(
      points.view(), {.centers = start.view(), .batch_size = 50, .reassignment_ratio = 0});
  EXPECT_GT(std::ranges::min(result.sizes), 0);
}

TEST(MiniBatch, StopsEarlyOnlyWhenAllowed) {
  const Table points = blobs(Table{{0, 0}, {9, 0}, {0, 9}}, 3000, 1);
  const auto passes = [&](double tol, std::int32_t patience) {
    const auto result = minibatch_fit(
        points.view(),
        {.k = 3, .batch_size = 100, .max_iter = 20, .tol = tol, .max_no_improvement = patience});
    EXPECT_EQ(result.stop_reason == StopReason::tolerance, result.iterations < 20);
    return result.iterations;
  };
  EXPECT_EQ(passes(0, 0), 20);
  EXPECT_GE(passes(0, 1), 3);
  EXPECT_LT(passes(0, 10), 10);
  EXPECT_EQ(passes(0.1, 0), 2);
}

TEST(MiniBatch, ChunksWeighInByTheCallersWeights) {
  const Table start{{0}};
  const auto mean_after = [&](double second_weight) {
    MiniBatchState state;
    partial_fit(state, Table{{0}}.view(), {.centers = start.view()});
    const std::vector weights{second_weight};
    return partial_fit(state, Table{{1}}.view(), {.weights = weights}).centers[0];
  };
  EXPECT_DOUBLE_EQ(mean_after(1), 0.5);
  EXPECT_DOUBLE_EQ(mean_after(3), 0.75);
}

TEST(MiniBatch, ARefusedChunkLeavesTheState) {
  const Table points = gaussian(100, 2);
  MiniBatchState state;
  partial_fit(state, points.view(), {.k = 3});
  const MiniBatchState before = state;
  const auto cancel = [](const Progress& progress) { return progress.stage != Stage::labeling; };
  EXPECT_THROW(partial_fit(state, points.view(), {.progress = cancel}), Canceled);
  EXPECT_THROW(partial_fit(state, points.view(), {.k = 4}), InvalidArgument);
  EXPECT_THROW(partial_fit(state, gaussian(9, 3).view(), {}), InvalidArgument);
  EXPECT_THROW(partial_fit(state, Table{{0, std::nan("")}}.view(), {}), InvalidData);
  const std::vector heavy(100, 1e308);
  EXPECT_THROW(partial_fit(state, points.view(), {.weights = heavy}), InvalidData);
  EXPECT_EQ(state, before);

  state.spreads.pop_back();
  EXPECT_THROW(partial_fit(state, points.view(), {}), InvalidArgument);
}

TEST(MiniBatch, ASourceIsReadAFewTimesAPassAndGivesTheSameBits) {
  const Table points = gaussian(100'000, 8);
  std::int64_t rows_read = 0;
  const RowSource<double> source{points.rows, points.cols,
                                 [&](std::int64_t first, std::int64_t count, double* target) {
                                   rows_read += count;
                                   std::copy_n(&points.at(first, 0), count * points.cols, target);
                                 }};
  const auto streamed =
      minibatch_fit(source, {.k = 10, .batch_size = 500, .memory_limit = 6 << 20});
  const auto expected = minibatch_fit(points.view(), {.k = 10, .batch_size = 500});
  EXPECT_EQ(streamed.state, expected.state);
  EXPECT_EQ(streamed.labels.to_host(), expected.labels.to_host());
  EXPECT_EQ(streamed.inertia, expected.inertia);
  EXPECT_GT(rows_read, 3 * points.rows);
  EXPECT_LT(rows_read, streamed.state.steps / 5 * points.rows);
}

}  // namespace
}  // namespace warpmeans::test
