// Refinement, the monotone sweep and the numbering of clusters.
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "tests/support/counting_allocator.hpp"
#include "tests/support/matrix.hpp"

namespace warpmeans::test {
namespace {

/// Well-separated groups on a square grid. Random starts all but never put one center in each.
Table grid_of_groups(int side, std::int64_t rows) {
  Table centers(side * side, 2);
  for (int x = 0; x < side; ++x) {
    for (int y = 0; y < side; ++y) {
      centers.at(x * side + y, 0) = 20 * x;
      centers.at(x * side + y, 1) = 20 * y;
    }
  }
  return blobs(centers, rows, 1);
}

// The sizes take single-row moves, all rows and a sample.
TEST(Refinement, RepairsARandomStartAtEverySize) {
  for (const std::int64_t rows : {160, 2'000, 132'000}) {
    const Table points = grid_of_groups(4, rows);
    const auto plain = fit(points.view(), {.k = 16, .init = Init::random_rows, .refine = false});
    const auto refined = fit(points.view(), {.k = 16, .init = Init::random_rows});
    EXPECT_FALSE(same_partition(plain.labels.to_host(), planted_labels(rows, 16))) << rows;
    EXPECT_TRUE(same_partition(refined.labels.to_host(), planted_labels(rows, 16))) << rows;
    EXPECT_EQ(refined.iterations, plain.iterations);
    EXPECT_NEAR(refined.inertia, brute_inertia(points.view(), refined.centers.view(2)),
                1e-12 * refined.inertia);
  }
}

TEST(Refinement, MovesARowThatLloydLeaves) {
  // {0, 2} and {3.5} is stable, since 2 is nearer to 1 than to 3.5, but {0} and {2, 3.5} is better.
  const Table points{{0}, {2}, {3.5}};
  double worst_plain = 0;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    FitOptions options{.k = 2, .seed = seed, .init = Init::random_rows};
    EXPECT_EQ(fit(points.view(), options).inertia, 1.125);
    options.refine = false;
    worst_plain = std::max(worst_plain, fit(points.view(), options).inertia);
  }
  EXPECT_EQ(worst_plain, 2);
}

TEST(Refinement, NeverRaisesTheInertia) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const Table points = gaussian(seed % 2 == 0 ? 90 : 700, 3, seed);
    FitOptions options{
        .k = 9, .seed = seed, .metric = seed < 6 ? Metric::cosine : Metric::euclidean};
    const double refined = fit(points.view(), options).inertia;
    options.refine = false;
    EXPECT_LE(refined, fit(points.view(), options).inertia);
  }
}

TEST(Refinement, RepairsARunThatReachedMaxIter) {
  for (const std::int64_t rows : {160, 2'000, 132'000}) {
    const Table points = grid_of_groups(4, rows);
    FitOptions options{.k = 16, .init = Init::random_rows, .max_iter = 2};
    const auto refined = fit(points.view(), options);
    EXPECT_TRUE(same_partition(refined.labels.to_host(), planted_labels(rows, 16))) << rows;
    EXPECT_EQ(refined.iterations, 2);
    options.refine = false;
    EXPECT_EQ(fit(points.view(), options).stop_reason, StopReason::max_iter);
  }
}

TEST(Refinement, KeepsItsSampleWithinTheMemoryLimit) {
  const Table points = grid_of_groups(2, 20'000);
  const auto allocator = std::make_shared<CountingAllocator>();
  SweepOptions options{.k_max = 5, .silhouette = SilhouetteMode::none};
  const auto free = sweep(points.view(), options, Device::cpu(1).with_allocator(allocator));
  options.memory_limit = allocator->peak_bytes * 2 / 3;
  const auto counted = std::make_shared<CountingAllocator>();
  const auto limited = sweep(points.view(), options, Device::cpu(1).with_allocator(counted));
  EXPECT_LE(counted->peak_bytes, options.memory_limit + sizeof(double) * 15 * 2);
  for (const auto& model : free) EXPECT_EQ(limited.at(model.k).inertia, model.inertia);
}

TEST(Refinement, GivesEveryCosineCenterADirection) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    // The light rows' products with their weight underflow, so their means come out as zero.
    Table points = gaussian(90, 50, seed);
    for (double& value : points.values) value = std::copysign(1.0, value);
    std::vector<double> weights(90, 0x1p-1074);
    std::fill_n(weights.begin(), 9, 1.0);
    const auto result =
        fit(points.view(), {.k = 19, .seed = seed, .metric = Metric::cosine, .weights = weights});
    EXPECT_EQ(predict(points.view(), result.centers.view(50), {.metric = Metric::cosine}).to_host(),
              result.labels.to_host());
  }
}

TEST(Monotony, HoldsWherePlainFitsRise) {
  const Table points = grid_of_groups(3, 90);
  int rises = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const auto curve = sweep(
        points.view(),
        {.k_max = 14, .seed = seed, .init = Init::random_rows, .refine = false, .strength = false});
    for (std::int32_t k = 2; k <= 14; ++k) {
      const auto& model = curve.at(k);
      EXPECT_LE(model.inertia, curve.at(k - 1).inertia);
      EXPECT_EQ(model.inertia, inertia(points.view(), model.centers.view(2)));
      const auto alone =
          fit(points.view(), {.k = k, .seed = seed, .init = Init::random_rows, .refine = false});
      rises += alone.inertia > curve.at(k - 1).inertia ? 1 : 0;
    }
  }
  EXPECT_GT(rises, 0);
}

TEST(Numbering, PutsTheLargestWeightFirstAndThenTheLowestCenter) {
  const Table points{{30}, {10}, {20}, {21}, {0}};
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    EXPECT_EQ(fit(points.view(), {.k = 4, .seed = seed}).labels.to_host(), (Labels{3, 2, 0, 0, 1}));
    const std::vector<double> weights{5, 1, 1, 1, 1};
    const auto weighted = fit(points.view(), {.k = 4, .seed = seed, .weights = weights});
    EXPECT_EQ(weighted.labels.to_host(), (Labels{0, 3, 1, 1, 2}));
    EXPECT_EQ(weighted.sizes, (std::vector<std::int64_t>{1, 2, 1, 1}));
  }
}

TEST(Numbering, YieldsToPredictWhereARowTies) {
  Table points(64, 1);
  for (int row = 0; row < 64; ++row) points.at(row, 0) = row % 16;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const auto result =
        fit(points.view(),
            {.k = 5, .seed = seed, .init = Init::random_rows, .max_iter = 1, .refine = false});
    const Labels labels = result.labels.to_host();
    EXPECT_EQ(labels, predict(points.view(), result.centers.view(1)).to_host());
    for (int label = 0; label < 5; ++label) {
      EXPECT_EQ(result.sizes[label], std::ranges::count(labels, label));
    }
  }
}

}  // namespace
}  // namespace warpmeans::test
