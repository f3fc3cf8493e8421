// Whatever works on a sample must not lose the few rows that lie far from the rest.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "algorithms/refine/coreset.hpp"
#include "tests/support/matrix.hpp"

namespace warpmeans::test {
namespace {

/// Twelve groups, and three rows that are groups of their own.
struct GroupsAndFarRows {
  static constexpr std::int32_t k = 15;

  GroupsAndFarRows(std::int64_t rows, double reach, std::uint64_t seed)
      : points(blobs(gaussian(12, 8, seed + 100), rows, 0.2, seed)) {
    Labels labels = planted_labels(rows, 12);
    Random random(seed);
    for (std::int32_t label = 12; label < k; ++label) {
      const std::int64_t row = random.below(rows);
      for (int col = 0; col < 8; ++col) points.at(row, col) = reach * random.normal();
      labels[row] = label;
    }
    planted = planted_inertia(points.view(), labels, k);
  }

  Table points;
  double planted;
};

TEST(FarRows, DoNotSpoilFitsOrSweeps) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const GroupsAndFarRows input(132'000, seed < 2 ? 40 : 1e6, seed);
    const MatrixView<double> points = input.points.view();
    const Init init = seed % 2 == 0 ? Init::kmeans_plusplus : Init::random_rows;
    EXPECT_LT(fit(points, {.k = 15, .seed = seed, .init = init}).inertia, 1.01 * input.planted);
    EXPECT_LT(minibatch_fit(points, {.k = 15, .seed = seed, .init = init}).inertia,
              1.1 * input.planted);
    const auto curve = sweep(points, {.k_min = 14,
                                      .k_max = 16,
                                      .seed = seed,
                                      .init = init,
                                      .silhouette = SilhouetteMode::none,
                                      .strength = false});
    EXPECT_LT(curve.at(15).inertia, 1.01 * input.planted);
  }
}

TEST(FarRows, OneGetsACenterWhicheverBatchMeetsIt) {
  Table points = blobs(Table{{0, 0}, {9, 0}, {0, 9}}, 60'000, 1);
  points.at(4321, 1) = 1e9;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    EXPECT_LT(minibatch_fit(points.view(), {.k = 4, .seed = seed}).inertia, 2.1 * 60'000) << seed;
  }
}

TEST(FarRows, AHeavyTailGetsItsShareOfMiniBatchCenters) {
  Table points = gaussian(40'000, 1);
  for (double& value : points.values) value = std::exp(2 * value);
  const double full = fit(points.view(), {.k = 64}).inertia;
  for (const std::uint64_t seed : {0, 1, 2}) {
    EXPECT_LT(minibatch_fit(points.view(), {.k = 64, .seed = seed}).inertia, 1.1 * full) << seed;
  }
}

TEST(FarRows, AreInACoresetThatStandsForAllRows) {
  const GroupsAndFarRows input(40'000, 100, 0);
  const MatrixView<double> points = input.points.view();
  const Table origin(1, 8);
  core::Dataset data(points, FitOptions{}, Device::cpu(), {});
  // With 15 centers the far rows have clusters of their own, and with 2 some have none.
  for (const std::int32_t k : {2, 5, 15}) {
    const auto rough = core::descend(data, {fit(points, {.k = k}).centers.to_host()}, {0, 1});
    const core::Sample coreset = core::draw_coreset(data, rough.front(), k, 2000);
    ASSERT_EQ(coreset.weights.size(), coreset.rows.size());
    double inertia = 0;
    for (std::size_t i = 0; i < coreset.rows.size(); ++i) {
      for (int col = 0; col < 8; ++col) {
        inertia += coreset.weights[i] * std::pow(input.points.at(coreset.rows[i], col), 2);
      }
    }
    EXPECT_NEAR(inertia / brute_inertia(points, origin.view()), 1, 0.03) << k;
  }
}

TEST(FarRows, ASmallFarClusterIsThinnedInACoreset) {
  Table points = gaussian(100'000, 1);
  for (int row = 0; row < 500; ++row) points.at(row, 0) += 1000;
  core::Dataset data(points.view(), FitOptions{}, Device::cpu(), {});
  const auto rough = core::descend(data, {{0, 1000}}, {0, 1});
  double weight = 0;
  for (std::uint64_t key = 0; key < 20; ++key) {
    const core::Sample coreset = core::draw_coreset(data, rough.front(), key, 1000);
    const auto far = std::ranges::lower_bound(coreset.rows, 500) - coreset.rows.begin();
    EXPECT_NEAR(far, 32, 24);
    weight += std::reduce(coreset.weights.begin(), coreset.weights.begin() + far);
  }
  EXPECT_NEAR(weight / 20, 500, 60);
}

TEST(FarRows, StayWithinTheErrorOfAnEstimatedSilhouette) {
  Table points = gaussian(exact_silhouette_rows + 10, 2);
  for (int i = 0; i < 20; ++i) points.values[i] = 1000 + 300 * points.values[i];
  const auto curve = sweep(points.view(), {.ks = {3}, .strength = false});
  const auto& model = curve.at(3);
  const auto labels = predict(points.view(), model.centers.view(2));
  const double exact = silhouette(points.view(), labels.view(1)).mean;
  EXPECT_TRUE(model.silhouette_estimated);
  EXPECT_NEAR(model.silhouette, exact, 5e-5);
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const Silhouette estimate =
        silhouette(points.view(), labels.view(1), {.sample_size = 500, .seed = seed});
    EXPECT_NEAR(estimate.mean, exact, 2 * estimate.standard_error);
  }
}

}  // namespace
}  // namespace warpmeans::test
