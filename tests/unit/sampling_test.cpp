// What is drawn at random follows its stated distribution. Seeds are fixed, so nothing here flakes.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <vector>

#include "algorithms/seeding/seeding.hpp"
#include "tests/support/matrix.hpp"

namespace warpmeans::test {
namespace {

/// Each count lies within four standard deviations of its expectation.
void expect_frequencies(const std::vector<int>& counts, const std::vector<double>& probabilities) {
  const double draws = std::accumulate(counts.begin(), counts.end(), 0);
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const double mean = draws * probabilities[i];
    EXPECT_NEAR(counts[i], mean, 4 * std::sqrt(mean * (1 - probabilities[i]))) << "outcome " << i;
  }
}

TEST(Seeding, DrawsByWeightAndThenByWeightTimesSquaredDistance) {
  const std::vector<double> points{0, 1, 3};
  for (const std::vector<double>& weights : {std::vector{1.0, 1.0, 1.0}, {5.0, 2.0, 1.0}}) {
    std::vector<double> probabilities;
    for (int first = 0; first < 3; ++first) {
      const auto share = [&](int row) {
        return weights[row] * std::pow(points[row] - points[first], 2);
      };
      for (int second = 0; second < 3; ++second) {
        probabilities.push_back(weights[first] / (weights[0] + weights[1] + weights[2]) *
                                share(second) / (share(0) + share(1) + share(2)));
      }
    }
    std::vector<int> counts(9);
    for (std::uint64_t seed = 0; seed < 3000; ++seed) {
      const auto rows = kmeans_plusplus(column_view(points),
                                        {.k = 2, .seed = seed, .trials = 1, .weights = weights},
                                        Device::reference());
      ++counts[rows[0] * 3 + rows[1]];
    }
    expect_frequencies(counts, probabilities);
  }
}

TEST(Seeding, KeepsThatDistributionAboveThePool) {
  // A heavy row 0 is the first seed. Each group then holds a third of the potential; the rows of
  // the last are certain to be pooled and those of the first are not.
  std::vector<double> points{0};
  points.insert(points.end(), 6400, 1);
  points.insert(points.end(), 1600, -2);
  points.insert(points.end(), 1, 80);
  std::vector<double> weights(points.size(), 1);
  weights[0] = 1e15;
  std::vector<int> counts(3);
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const auto rows = kmeans_plusplus(column_view(points),
                                      {.k = 2, .seed = seed, .trials = 1, .weights = weights},
                                      Device::reference());
    ++counts[rows[1] <= 6400 ? 0 : rows[1] <= 8000 ? 1 : 2];
  }
  expect_frequencies(counts, {1.0 / 3, 1.0 / 3, 1.0 / 3});
}

TEST(Seeding, AdoptsTheCandidateThatRemovesTheMost) {
  // After row 0, the seed 11 removes 363 of the potential, while 10 and 12 remove 360.
  const std::vector<double> points{0, 10, 11, 12};
  const std::vector<double> weights{1e15, 1, 1, 1};
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    EXPECT_EQ(kmeans_plusplus(column_view(points),
                              {.k = 2, .seed = seed, .trials = 64, .weights = weights},
                              Device::reference()),
              (std::vector<std::int64_t>{0, 2}));
  }
}

TEST(Seeding, FewerSeedsAreAPrefixOfMore) {
  for (const int rows : {300, 4500}) {
    const Table points = gaussian(rows, 2);
    const auto seeds = [&](std::int32_t k) {
      return kmeans_plusplus(points.view(), {.k = k, .seed = 3, .trials = 2}, Device::reference());
    };
    const auto most = seeds(60);
    EXPECT_EQ(std::set(most.begin(), most.end()).size(), 60U);
    for (const int k : {1, 2, 9, 41}) EXPECT_EQ(seeds(k), std::vector(&most[0], &most[k]));
  }
}

TEST(Seeding, FindsEveryDistinctRowBeforeItRepeatsOne) {
  const std::vector<double> points{0, 0, 1e-100, 1, 1, 1e100};
  const auto rows = kmeans_plusplus(column_view(points), {.k = 6}, Device::reference());
  std::set<double> found;
  for (int i = 0; i < 4; ++i) found.insert(points[rows[i]]);
  EXPECT_EQ(found.size(), 4U);
  EXPECT_EQ(rows.size(), 6U);
}

TEST(Seeding, DrawsRandomRowsWithoutReplacement) {
  // Counts row 0's place in the draw. A fit would renumber its clusters, so this asks the core.
  const std::vector<double> points{0, 1, 2};
  const auto places = [&](const std::vector<double>& weights) {
    core::Dataset data(column_view(points), FitOptions{}, Device::reference(), {.visits = 1});
    data.weigh(weights);
    std::vector<int> counts(3);
    for (std::uint64_t seed = 0; seed < 1500; ++seed) {
      const core::RowList rows = core::choose_seeds(data, 3, {Init::random_rows, seed, 1}).front();
      EXPECT_EQ(std::set(rows.begin(), rows.end()).size(), 3U);
      ++counts.at(std::ranges::find(rows, 0) - rows.begin());
    }
    return counts;
  };
  expect_frequencies(places({1, 1, 1}), {1.0 / 3, 1.0 / 3, 1.0 / 3});
  expect_frequencies(places({2, 1, 1}), {1.0 / 2, 1.0 / 3, 1.0 / 6});
}

class SampledSilhouette : public testing::Test {
 protected:
  Silhouette sample(std::int64_t size, std::uint64_t seed) const {
    return silhouette(points.view(), column_view(labels),
                      {.sample_size = size, .seed = seed, .per_row = true}, Device::reference());
  }

  const Table points = blobs({{0, 0}, {3, 1}, {1, 3}}, 60, 1);
  const Labels labels = planted_labels(60, 3);
  const std::vector<double> truth = brute_silhouettes(points.view(), labels);
};

TEST_F(SampledSilhouette, ScoresDistinctRowsAgainstAllRows) {
  const Silhouette result = sample(20, 1);
  ASSERT_EQ(result.sampled_rows.size(), 20U);
  EXPECT_TRUE(result.estimated);
  EXPECT_TRUE(std::is_sorted(result.sampled_rows.begin(), result.sampled_rows.end()));
  EXPECT_EQ(std::set(result.sampled_rows.begin(), result.sampled_rows.end()).size(), 20U);
  for (int i = 0; i < 20; ++i) EXPECT_NEAR(result.per_row[i], truth[result.sampled_rows[i]], 1e-14);
  EXPECT_NEAR(result.mean, average(result.per_row), 1e-14);
}

TEST_F(SampledSilhouette, IsUnbiasedAndItsStandardErrorIsItsSpread) {
  // Half of the rows: without the finite-population factor the variance would be twice too large.
  constexpr int samples = 400;
  double error = 0;
  double squared_error = 0;
  double stated_variance = 0;
  for (int seed = 0; seed < samples; ++seed) {
    const Silhouette result = sample(30, seed);
    error += result.mean - average(truth);
    squared_error += std::pow(result.mean - average(truth), 2);
    stated_variance += std::pow(result.standard_error, 2);
  }
  EXPECT_NEAR(error, 0, 4 * std::sqrt(stated_variance));
  EXPECT_NEAR(squared_error / stated_variance, 1, 4 * std::sqrt(2.0 / samples));
}

TEST_F(SampledSilhouette, IsExactWithEveryRowAndUnboundedWithOne) {
  EXPECT_FALSE(sample(60, 0).estimated);
  EXPECT_EQ(sample(99, 0).standard_error, 0);
  EXPECT_TRUE(std::isinf(sample(1, 0).standard_error));
}

}  // namespace
}  // namespace warpmeans::test
