// Row counts at which float32 sums stall and 32-bit offsets wrap.
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "data/batch.hpp"
#include "tests/support/matrix.hpp"

namespace warpmeans::test {
namespace {

TEST(ManyRows, TheInertiaDoesNotDrift) {
  const Matrix<float> points = blobs({{-0.3}, {0.3}, {4.7}, {5.3}}, 3'000'000, 0).as<float>();
  const auto result = fit(points.view(), {.centers = Table{{0}, {5}}.view(), .max_iter = 2});
  const double truth =
      750'000 * brute_inertia(MatrixView(points.values.data(), 4, 1), result.centers.view(1));
  EXPECT_DOUBLE_EQ(result.inertia, truth);
}

TEST(ManyRows, AClusterOutgrowsFloat32Counts) {
  std::vector<float> points(1 << 24, 1);
  points.insert(points.end(), 1 << 22, 3);
  points.insert(points.end(), 1000, 100);
  const auto result =
      fit(column_view(points), {.centers = Table{{2}, {100}}.view(), .max_iter = 1});
  EXPECT_EQ(result.centers.to_host(), (std::vector<float>{1.4F, 100}));
  EXPECT_EQ(result.sizes, (std::vector<std::int64_t>{(1 << 24) + (1 << 22), 1000}));
}

TEST(ManyRows, SeedingDoesNotFallOnTheLastRow) {
  // A heavy row 0 is the first seed, and every other row is equally likely to be the second.
  std::vector<float> points(1 << 25, 1);
  std::vector<float> weights = points;
  points[0] = 0;
  weights[0] = 0x1p60F;
  for (std::uint64_t seed = 0; seed < 2; ++seed) {
    const auto rows = kmeans_plusplus(column_view(points),
                                      {.k = 2, .seed = seed, .trials = 1, .weights = weights});
    EXPECT_EQ(rows[0], 0);
    EXPECT_GT(rows[1], 0);
    EXPECT_LT(rows[1], std::ssize(points) - 1);
  }
}

TEST(ManyRows, RowsTimesClustersPasses32Bits) {
  Table centers(2048, 2);
  for (int label = 0; label < 2048; ++label) {
    centers.at(label, 0) = label >> 6;
    centers.at(label, 1) = label & 63;
  }
  const Matrix<float> points = blobs(centers, 2'100'000, 0).as<float>();
  EXPECT_TRUE(predict(points.view(), centers.view()).to_host() == planted_labels(2'100'000, 2048));
}

TEST(ManyRows, OffsetsPassInt32) {
  // Only the pages that the view touches are ever backed by memory.
  constexpr std::int64_t stride = std::int64_t{1} << 30;
  const auto bytes = std::make_unique_for_overwrite<std::uint8_t[]>(4 * stride + 1);
  for (int row = 0; row < 5; ++row) bytes[row * stride] = static_cast<std::uint8_t>(row * row);
  const auto result = fit(MatrixView(bytes.get(), 5, 1, {stride, 1}), {.k = 1});
  EXPECT_EQ(result.centers[0], 6);
}

// It takes half a minute, so it runs only with --gtest_also_run_disabled_tests.
TEST(ManyRows, DISABLED_SumsOutgrowTheLimbsOfOneBlock) {
  // Each row adds nearly 2^32 to the top limb of the values, so 2^31 of them would overflow it.
  constexpr std::int64_t rows = (std::int64_t{1} << 31) + (1 << 22);
  constexpr float value = 256 - 0x1p-16F;
  const MatrixView<float> points(&value, rows, 1, {0, 0});
  core::Dataset data(points, FitOptions{.memory_limit = 1 << 26}, Device::cpu(), {});
  core::Batch batch(data, core::Centers{0});
  batch.step({0, 1});
  EXPECT_EQ(batch.centers(0), core::Centers{value});
  EXPECT_EQ(batch.sizes(0), core::RowList{rows});
}

TEST(ManyRows, ASweepEstimatesItsSilhouettesUnlessToldNotTo) {
  const Matrix<float> points = gaussian(exact_silhouette_rows + 1, 2).as<float>();
  const auto estimated = sweep(points.view(), {.ks = {3}});
  const auto exact = sweep(points.view(), {.ks = {3}, .silhouette = SilhouetteMode::exact});
  EXPECT_TRUE(estimated.at(3).silhouette_estimated);
  EXPECT_FALSE(exact.at(3).silhouette_estimated);
  EXPECT_LT(estimated.at(3).silhouette_standard_error, 0.01);
  EXPECT_NEAR(estimated.at(3).silhouette, exact.at(3).silhouette,
              4 * estimated.at(3).silhouette_standard_error);
}

TEST(ManyRows, ALongPassCanBeCanceledFromWithin) {
  // Scoring 4e12 pairs would take hours, and the stage has no step between its start and its end.
  const Matrix<float> points = gaussian(2'000'000, 1).as<float>();
  const Labels labels = planted_labels(points.rows, 2);
  int reports = 0;
  const auto third_cancels = [&](const Progress& progress) {
    return progress.stage != Stage::silhouette || ++reports < 3;
  };
  EXPECT_THROW(
      silhouette(points.view(), column_view(labels), {.progress = third_cancels}, Device::cpu()),
      Canceled);
}

}  // namespace
}  // namespace warpmeans::test
