// The scores of a labeling, the rule for k and its strength.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "tests/support/matrix.hpp"

namespace warpmeans::test {
namespace {

std::optional<std::int32_t> elbow_of(const std::vector<std::int32_t>& ks,
                                     const std::vector<double>& inertias) {
  return find_elbow(ks, inertias);
}

/// Groups at the corners of a simplex, all equally far apart.
Table corner_groups(int k, std::int64_t rows) {
  Table centers(k, k);
  for (int corner = 0; corner < k; ++corner) centers.at(corner, corner) = 12;
  return blobs(centers, rows, 1);
}

TEST(Scores, MatchAnExampleWorkedByHand) {
  // Means 1, 12 and 22; spreads 1, 2 and 0; the mean of all rows is 9.6.
  const Table points{{0}, {2}, {10}, {14}, {22}};
  const Labels labels{7, 7, -3, -3, 100};
  const double between = 2 * 8.6 * 8.6 + 2 * 2.4 * 2.4 + 12.4 * 12.4;
  EXPECT_DOUBLE_EQ(calinski_harabasz(points.view(), column_view(labels)),
                   (between / 2) / (10.0 / 2));
  EXPECT_DOUBLE_EQ(davies_bouldin(points.view(), column_view(labels)),
                   (3.0 / 11 + 3.0 / 11 + 2.0 / 10) / 3);
}

TEST(Scores, RefuseOneClusterOrOneRowInEach) {
  const Table points{{0}, {1}, {2}};
  for (const Labels& labels : {Labels{4, 4, 4}, Labels{0, 1, 2}, Labels{0, 1}}) {
    EXPECT_THROW(calinski_harabasz(points.view(), column_view(labels)), InvalidArgument);
    EXPECT_THROW(davies_bouldin(points.view(), column_view(labels)), InvalidArgument);
  }
}

TEST(Scores, OfASweepAreThoseOfItsLabels) {
  const Table points = gaussian(80, 3);
  const auto curve = sweep(points.view(), {.ks = {3, 6}, .strength = false});
  const double total = fit(points.view(), {.k = 1}).inertia;
  for (const auto& model : curve) {
    const auto labels = predict(points.view(), model.centers.view(3));
    EXPECT_DOUBLE_EQ(model.calinski_harabasz, calinski_harabasz(points.view(), labels.view(1)));
    EXPECT_DOUBLE_EQ(model.davies_bouldin, davies_bouldin(points.view(), labels.view(1)));
    EXPECT_NEAR(model.explained_variance, 1 - model.inertia / total, 1e-12);
  }
}

TEST(FindElbow, FindsWhereOnePowerGivesWayToAnother) {
  EXPECT_EQ(elbow_of({1, 2, 4, 8, 16, 32}, {640, 160, 40, 10, 8, 6.4}), 8);
  EXPECT_EQ(elbow_of({1, 2, 3, 4, 5}, {9, 4, 0, 0, 0}), 3);
  EXPECT_EQ(elbow_of({1, 2, 3}, {9, 4, 0}), 3);
  // A rise counts as a flat step, and one of those is no elbow.
  EXPECT_EQ(elbow_of({1, 2, 3, 4, 5, 6, 7, 8}, {100, 50, 51, 25, 10, 9.5, 9, 8.6}), 5);
}

TEST(FindElbow, FindsNoneWithoutABend) {
  EXPECT_EQ(elbow_of({1, 2, 3, 4, 5}, {60, 30, 20, 15, 12}), std::nullopt);
  EXPECT_EQ(elbow_of({1, 2, 3, 4, 5}, {5, 4, 3, 2, 1}), std::nullopt);
  EXPECT_EQ(elbow_of({1, 2, 3}, {2, 2, 2}), std::nullopt);
  EXPECT_EQ(elbow_of({1, 2, 3}, {0, 0, 0}), std::nullopt);
  EXPECT_EQ(elbow_of({1, 2}, {9, 1}), std::nullopt);
}

TEST(FindElbow, RefusesWhatIsNoCurve) {
  EXPECT_THROW(elbow_of({1, 2, 3}, {3, 2}), InvalidArgument);
  EXPECT_THROW(elbow_of({1, 3, 2}, {3, 2, 1}), InvalidArgument);
  EXPECT_THROW(elbow_of({0, 1, 2}, {3, 2, 1}), InvalidArgument);
  EXPECT_THROW(elbow_of({1, 2, 3}, {3, std::nan(""), 1}), InvalidArgument);
  EXPECT_THROW(elbow_of({1, 2, 3}, {3, 2, -1}), InvalidArgument);
}

TEST(Suggestion, IsThePlantedKWhereverTheRangeEnds) {
  for (const int k : {2, 5}) {
    for (const int last : {k + 1, 2 * k + 2}) {
      const auto curve = sweep(corner_groups(k, 600).view(), {.k_min = 2, .k_max = last});
      EXPECT_EQ(curve.suggested_k, k);
      EXPECT_EQ(curve.strength, Strength::clear);
      EXPECT_TRUE(curve.alternatives.empty());
      EXPECT_FALSE(curve.range_too_short);
    }
  }
}

TEST(Suggestion, KeepsASharpElbowAgainstChanceGapsInSmallGroups) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed);
    Table points(120, 2);
    for (double& value : points.values) value = random.uniform();
    for (int row = 0; row < 120; ++row) points.at(row, 0) += 10 * (row % 4);
    const auto curve = sweep(points.view(), {.k_max = 7, .refine = false});
    EXPECT_EQ(curve.suggested_k, 4) << seed;
  }
}

TEST(Suggestion, ListsTheOtherLevelOfNestedGroups) {
  const Table centers{{0, 0, 0}, {0, 12, 0}, {0, 0, 12}, {60, 0, 0}, {60, 12, 0}, {60, 0, 12}};
  const auto curve = sweep(blobs(centers, 600, 1).view(), {.k_max = 9, .strength = false});
  ASSERT_EQ(curve.alternatives.size(), 1U);
  EXPECT_EQ(curve.suggested_k.value_or(0) * curve.alternatives.front(), 2 * 6);
  EXPECT_EQ(curve.strength, std::nullopt);
}

TEST(Suggestion, SaysWhenTheRangeEndsBeforeTheGroupsDo) {
  EXPECT_TRUE(sweep(corner_groups(10, 600).view(), {.k_max = 7}).range_too_short);
  for (const int k : {6, 7, 8, 9}) {
    const auto curve = sweep(corner_groups(k, 12 * k).view(), {.k_max = 4});
    EXPECT_TRUE(curve.range_too_short) << k;
    EXPECT_EQ(curve.strength, Strength::weak) << k;
  }
}

TEST(Suggestion, DoesNotCreditTheFirstKWithAnElbowBelowTheRange) {
  const auto curve = sweep(corner_groups(3, 600).view(), {.k_min = 5, .k_max = 9});
  EXPECT_TRUE(std::isnan(curve.at(5).elbow));
  EXPECT_NE(curve.suggested_k, 5);
  EXPECT_NE(curve.strength, Strength::clear);
}

TEST(Suggestion, IsAnExactFitOfRepeatedRowsWhereverTheRangeEnds) {
  const Table points = blobs({{1, 1}, {5, 9}, {9, 2}}, 30, 0);
  for (const Metric metric : {Metric::euclidean, Metric::cosine}) {
    for (const auto& [first, last] : {std::pair{1, 3}, {1, 4}, {2, 9}, {3, 5}}) {
      const auto curve = sweep(points.view(), {.k_min = first, .k_max = last, .metric = metric});
      EXPECT_EQ(curve.suggested_k, 3);
      EXPECT_EQ(curve.strength, Strength::clear);
      EXPECT_TRUE(curve.alternatives.empty());
      EXPECT_FALSE(curve.range_too_short);
    }
  }
}

TEST(Suggestion, IsNotTheExactFitThatAnyRowsHave) {
  Table points = corner_groups(3, 12);
  EXPECT_EQ(sweep(points.view(), {.k_max = 12}).suggested_k, 3);
  std::copy_n(&points.at(0, 0), 3, &points.at(3, 0));
  EXPECT_EQ(sweep(points.view(), {.k_max = 12}).suggested_k, 3);
  EXPECT_EQ(sweep(Table{{0}, {1}, {50}, {51}}.view(), {.k_max = 4}).suggested_k, 2);
}

TEST(Suggestion, NeverHasAnEmptyCluster) {
  const Table twelve_distinct = blobs(corner_groups(4, 12), 120, 0);
  const auto curve = sweep(twelve_distinct.view(), {.ks = {2, 4, 8, 16, 32}});
  EXPECT_EQ(curve.suggested_k, 4);
  EXPECT_TRUE(std::isnan(curve.at(16).elbow));
  EXPECT_EQ(sweep(twelve_distinct.view(), {.ks = {13, 14, 15}}).suggested_k, std::nullopt);
}

TEST(Suggestion, IsMissingWhereNoKCanBeJudged) {
  EXPECT_EQ(sweep(gaussian(30, 2).view(), {.ks = {4}}).suggested_k, std::nullopt);
  const auto flat = sweep(Table(30, 2).view(), {.k_max = 4});
  EXPECT_EQ(flat.suggested_k, std::nullopt);
  EXPECT_EQ(flat.strength, std::nullopt);
  EXPECT_EQ(flat.at(2).explained_variance, 0);
}

TEST(Suggestion, IsNotClearForNoise) {
  for (const int cols : {1, 2, 3, 40}) {
    Table points = gaussian(600 / cols + 30, cols);
    EXPECT_NE(sweep(points.view(), {.k_max = 9}).strength, Strength::clear) << cols;
    Random random(cols);
    for (double& value : points.values) value = random.uniform();
    EXPECT_NE(sweep(points.view(), {.k_max = 9}).strength, Strength::clear) << cols;
  }
}

TEST(Suggestion, SeesOneCloudInSkewedHeavyTailedAndCountedValues) {
  using Shape = double (*)(Random&);
  const std::initializer_list<Shape> shapes{
      [](Random& random) { return -std::log(random.uniform()); },
      [](Random& random) { return std::exp(random.normal()); },
      [](Random& random) { return std::tan(3.14159 * (random.uniform() - 0.5)); },
      [](Random& random) { return std::floor(-std::log(random.uniform())); },
      [](Random& random) { return std::log1p(std::floor(-2 * std::log(random.uniform()))); }};
  std::uint64_t seed = 0;
  for (const Shape shape : shapes) {
    for (const int cols : {1, 5}) {
      Table points(1000, cols);
      Random random(++seed);
      for (double& value : points.values) value = shape(random);
      const auto curve = sweep(points.view(), {.silhouette = SilhouetteMode::none});
      EXPECT_NE(curve.strength, Strength::clear) << seed;
      EXPECT_FALSE(curve.range_too_short) << seed;
    }
  }
}

TEST(Suggestion, IsNotClearForABentCloud) {
  for (const int rows : {50, 70, 90, 1500}) {
    for (const double turn : {3.5, 5.0, 6.28}) {
      Table points(rows, 2);
      Random random(rows);
      for (int row = 0; row < rows; ++row) {
        const double angle = turn * random.uniform();
        points.at(row, 0) = std::cos(angle) + 0.1 * random.normal();
        points.at(row, 1) = std::sin(angle) + 0.1 * random.normal();
      }
      const auto curve = sweep(points.view(), {.silhouette = SilhouetteMode::none});
      EXPECT_NE(curve.strength, Strength::clear) << rows << " " << turn;
    }
  }
}

TEST(Suggestion, IsWeakForAnExactFitOfRatingsOrFlags) {
  for (const auto& [cols, levels] : {std::pair{1, 3}, {1, 5}, {2, 2}, {3, 2}}) {
    Table points(401, cols);
    Random random(levels);
    for (double& value : points.values) value = std::floor(levels * random.uniform());
    EXPECT_EQ(sweep(points.view()).strength, Strength::weak) << cols << " " << levels;
  }
}

TEST(Suggestion, TakesNoEvidenceFromCopiesOfRows) {
  const auto curve = sweep(blobs(gaussian(60, 6), 1200, 0).view());
  EXPECT_NE(curve.strength, Strength::clear);
  EXPECT_FALSE(curve.range_too_short);
}

TEST(Suggestion, FindsNoValleyInFewRowsOfManyColumns) {
  const auto curve = sweep(gaussian(80, 400).view());
  EXPECT_EQ(curve.strength, Strength::none);
  EXPECT_FALSE(curve.range_too_short);
}

/// One large group, and two of `small` rows, each `gap` along an axis of its own.
Table lopsided(std::int64_t rows, int cols, int small, double gap) {
  Table points = gaussian(rows, cols);
  for (int row = 0; row < 2 * small; ++row) points.at(row, row % 2) += gap;
  return points;
}

TEST(Suggestion, CountsSmallGroupsThatMakeNoElbow) {
  const auto curve = sweep(lopsided(3000, 4, 50, 8).view());
  EXPECT_EQ(curve.suggested_k, 3);
  EXPECT_EQ(curve.strength, Strength::clear);
  EXPECT_LT(curve.at(3).elbow, 1.4);
}

TEST(Suggestion, CountsGroupsThatAPlainSampleWouldMiss) {
  const Table points = lopsided(60'000, 2, 20, 200);
  const auto curve = sweep(points.view(), {.k_max = 6, .silhouette = SilhouetteMode::none});
  EXPECT_EQ(curve.suggested_k, 3);
  EXPECT_EQ(curve.strength, Strength::clear);
}

TEST(Suggestion, ListsTheNumberOfGroupsIfNoModelMatchesThem) {
  Table points = corner_groups(4, 400);
  points.at(0, 0) = 2000;
  const auto curve = sweep(points.view());
  EXPECT_EQ(curve.suggested_k, 5);
  EXPECT_EQ(curve.alternatives.at(0), 4);
  EXPECT_EQ(curve.strength, Strength::weak);
}

TEST(Suggestion, IsNotClearWhileAClusterHidesAGroup) {
  // The last group is too small to earn a center.
  Table points = blobs(Table{{0, 0, 0, 0, 0, 0}, {30, 0, 0, 0, 0, 0}}, 4000, 1);
  for (int row = 0; row < 20; ++row) points.at(2 * row, 1) += 8;
  const auto curve = sweep(points.view(), {.k_max = 4});
  EXPECT_EQ(curve.suggested_k, 2);
  EXPECT_EQ(curve.alternatives.at(0), 3);
  EXPECT_EQ(curve.strength, Strength::weak);
}

TEST(Suggestion, DoesNotCallOverlappingGroupsOneCloud) {
  Table centers(3, 10);
  centers.at(2, 0) = 3;
  const auto curve = sweep(blobs(centers, 450, 1).view());
  EXPECT_EQ(curve.suggested_k, 2);
  EXPECT_NE(curve.strength, Strength::none);
}

}  // namespace
}  // namespace warpmeans::test
