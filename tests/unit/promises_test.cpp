// Properties of whole calls on the CPU. The contract suite carries them over to the other backends.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <thread>
#include <tuple>
#include <vector>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include "tests/support/counting_allocator.hpp"
#include "tests/support/matrix.hpp"
#include "tests/support/real_data.hpp"

namespace warpmeans::test {
namespace {

template <class Real>
auto figures_of(const Model<Real>& model) {
  return std::tuple(model.centers.to_host(), model.inertia, model.iterations, model.stop_reason,
                    model.sizes);
}

template <class Real>
auto everything_in(const Fit<Real>& result) {
  return std::pair(figures_of(result), result.labels.to_host());
}

std::vector<double> random_weights(std::int64_t rows) {
  Random random(5);
  std::vector<double> weights(rows);
  for (double& weight : weights) weight = 10 * random.uniform();
  return weights;
}

template <class T>
void expect_means_within_one_rounding(double offset, const std::vector<double>& weights) {
  Matrix<T> points = blobs({{offset, -offset}, {offset + 50, 3}}, 3001, 1).template as<T>();
  points.at(3000, 1) = static_cast<T>(1e30);
  const Matrix<T> start{{points.at(0, 0), points.at(0, 1)},
                        {points.at(1, 0), points.at(1, 1)},
                        {points.at(3000, 0), points.at(3000, 1)}};
  const auto result = fit(points.view(), {.centers = start.view(), .tol = 0, .weights = weights});
  const Table truth = cluster_means(points.view(), result.labels.to_host(), 3, weights);
  for (int i = 0; i < 6; ++i) EXPECT_EQ(result.centers[i], static_cast<T>(truth.values[i])) << i;
  const double true_inertia = brute_inertia(points.view(), result.centers.view(2), weights);
  EXPECT_NEAR(result.inertia, true_inertia, true_inertia * 1e-15);
}

TEST(Accuracy, OffsetsAndASentinelCostACenterNoDigits) {
  for (const auto& weights : {std::vector(3001, 0.1), random_weights(3001)}) {
    expect_means_within_one_rounding<float>(3e5, weights);
    expect_means_within_one_rounding<double>(1.7e12, weights);
  }
}

TEST(Accuracy, SilhouettesMatchBruteForceFarFromTheOrigin) {
  const Matrix<float> points = blobs({{1e5, 0, 9}, {1e5, 2, 9}, {-1e5, 0, 9}}, 300, 1).as<float>();
  const Labels labels = planted_labels(300, 3);
  const std::vector<double> truth = brute_silhouettes(points.view(), labels);
  for (const Device& device : {Device::reference(), Device::cpu()}) {
    const auto result = silhouette(points.view(), column_view(labels), {.per_row = true}, device);
    EXPECT_NEAR(result.mean, average(truth), 1e-6);
    for (int row = 0; row < 300; ++row) ASSERT_NEAR(result.per_row[row], truth[row], 1e-5);
  }
}

template <class T>
void expect_same_as_float32(const Table& table) {
  const Matrix<T> points = table.as<T>();
  EXPECT_EQ(everything_in(fit(points.view(), {.k = 4})),
            everything_in(fit(points.template as<float>().view(), {.k = 4})));
}

TEST(Accuracy, NarrowTypesGiveTheResultOfTheirValuesInFloat32) {
  const Table table = blobs({{100, 120, 140}}, 200, 20);
  expect_same_as_float32<Float16>(table);
  expect_same_as_float32<BFloat16>(table);
  expect_same_as_float32<std::uint8_t>(table);
}

TEST(Weighting, ARowOfWeightZeroChangesNothing) {
  for (const int rows : {200, 4300}) {
    const Table kept = gaussian(rows, 2);
    Table all = blobs({{1e9, 1e-9}}, 2 * rows, 1e6);
    for (int row = 0; row < rows; ++row) std::copy_n(&kept.at(row, 0), 2, &all.at(2 * row + 1, 0));

    for (const auto& weights : {std::vector(rows, 1.0), random_weights(rows)}) {
      std::vector<double> spaced(all.rows);
      for (int row = 0; row < rows; ++row) spaced[2 * row + 1] = weights[row];
      for (const Init init : {Init::kmeans_plusplus, Init::random_rows}) {
        FitOptions options{.k = 5, .init = init, .max_iter = 4, .weights = weights};
        const auto without = fit(kept.view(), options);
        options.weights = spaced;
        const auto with = fit(all.view(), options);
        EXPECT_EQ(figures_of(with), figures_of(without));
        EXPECT_EQ(with.labels.to_host(), nearest_labels(all.view(), with.centers.view(2)));
      }
    }
  }
}

TEST(Weighting, IntegerWeightsActLikeRepeatedRows) {
  const Table points = gaussian(150, 1);
  std::vector<float> weights;
  std::vector<double> repeated;
  for (int row = 0; row < 150; ++row) {
    weights.push_back(static_cast<float>(1 + row % 7));
    repeated.insert(repeated.end(), 1 + row % 7, points.at(row, 0));
  }
  const Table start{{-1}, {0}, {2}};
  const auto weighted = fit(points.view(), {.centers = start.view(), .weights = weights});
  const auto plain = fit(column_view(repeated), {.centers = start.view()});
  EXPECT_EQ(weighted.centers.to_host(), plain.centers.to_host());
  EXPECT_DOUBLE_EQ(weighted.inertia, plain.inertia);
}

TEST(Weighting, TheScaleOfTheWeightsChangesOnlyTheInertia) {
  const Table points = gaussian(200, 3);
  const std::vector<double> weights = random_weights(200);
  const auto unscaled = fit(points.view(), {.k = 4, .weights = weights});
  for (const double scale : {0x1p-900, 0x1p900}) {
    std::vector<double> scaled = weights;
    for (double& weight : scaled) weight *= scale;
    const auto result = fit(points.view(), {.k = 4, .weights = scaled});
    EXPECT_EQ(result.centers.to_host(), unscaled.centers.to_host());
    EXPECT_EQ(result.inertia, unscaled.inertia * scale);
  }
}

TEST(Cosine, IgnoresTheLengthOfARow) {
  const Table points = gaussian(200, 5);
  Table stretched = points;
  for (int i = 0; i < 1000; ++i) stretched.values[i] *= std::ldexp(1, i / 5 * 3 - 300);
  const FitOptions options{.k = 6, .metric = Metric::cosine};
  const auto result = fit(points.view(), options);
  EXPECT_EQ(everything_in(fit(stretched.view(), options)), everything_in(result));
  EXPECT_NEAR(brute_inertia(result.centers.view(5), Table(1, 5).view()), 6, 1e-14);
  EXPECT_EQ(predict(stretched.view(), result.centers.view(5), {.metric = Metric::cosine}).to_host(),
            result.labels.to_host());
}

TEST(Restarts, MoreOfThemNeverRaiseTheInertia) {
  const Table points = gaussian(300, 2);
  std::vector<double> inertias;
  for (int n_init = 1; n_init <= 6; ++n_init) {
    const auto result =
        fit(points.view(), {.k = 12, .init = Init::random_rows, .n_init = n_init, .refine = false});
    EXPECT_EQ(result.labels.to_host(), nearest_labels(points.view(), result.centers.view(2)));
    inertias.push_back(result.inertia);
  }
  EXPECT_TRUE(std::is_sorted(inertias.rbegin(), inertias.rend()));
  EXPECT_LT(inertias.back(), inertias.front());
}

TEST(Restarts, AFitStartsFromTheRowsOfKmeansPlusPlus) {
  const Table points = gaussian(300, 1);
  std::vector<double> start;
  for (const auto row : kmeans_plusplus(points.view(), {.k = 7, .seed = 4})) {
    start.push_back(points.at(row, 0));
  }
  const auto seeded = fit(points.view(), {.k = 7, .seed = 4, .refine = false});
  const auto given = fit(points.view(), {.centers = column_view(start)});
  EXPECT_EQ(seeded.inertia, given.inertia);
  EXPECT_EQ(seeded.iterations, given.iterations);
  EXPECT_TRUE(same_partition(seeded.labels.to_host(), given.labels.to_host()));
}

TEST(Sweeps, HoldTheFitAndSilhouetteOfEachK) {
  const Matrix<float> points = gaussian(200, 3).as<float>();
  for (const Init init : {Init::kmeans_plusplus, Init::random_rows}) {
    const auto curve = sweep(
        points.view(), {.ks = {9, 2, 5, 2}, .seed = 7, .init = init, .n_init = 2, .refine = false});
    ASSERT_EQ(curve.models.size(), 3U);
    EXPECT_EQ(curve.models.front().k, 2);
    for (const auto& model : curve) {
      const auto alone =
          fit(points.view(), {.k = model.k, .seed = 7, .init = init, .n_init = 2, .refine = false});
      EXPECT_EQ(figures_of(curve.at(model.k)), figures_of(alone));
      EXPECT_NEAR(model.silhouette,
                  average(brute_silhouettes(points.view(), alone.labels.to_host())), 1e-6);
      EXPECT_FALSE(model.silhouette_estimated);
    }
  }
}

TEST(Sweeps, MarkUndefinedSilhouettes) {
  const Table points{{0}, {1}, {5}};
  const auto curve = sweep(points.view(), {.k_max = 3});
  EXPECT_TRUE(std::isnan(curve.at(1).silhouette));
  EXPECT_NEAR(curve.at(2).silhouette, (4.0 / 5 + 3.0 / 4) / 3, 1e-6);
  EXPECT_TRUE(std::isnan(curve.at(3).silhouette));
  const auto unscored = sweep(points.view(), {.k_max = 2, .silhouette = SilhouetteMode::none});
  EXPECT_TRUE(std::isnan(unscored.at(2).silhouette));
}

TEST(Sweeps, FindTheKnownFiguresOfTheMallCustomers) {
  const auto points = mall_customers();
  if (!points) GTEST_SKIP() << "the Mall table is absent";
  const auto curve = sweep(points->view());
  EXPECT_NEAR(curve.at(5).inertia, 3.5831179, 1e-7);
  EXPECT_NEAR(curve.at(5).silhouette, 0.5594855, 1e-6);
  EXPECT_EQ(curve.suggested_k, 5);
  EXPECT_EQ(curve.strength, Strength::clear);
}

// Whole numbers are spread at random over their steps before valleys are measured.
TEST(Sweeps, JudgeTheMallCustomersAlikeForAnySeed) {
  const auto points = mall_customers();
  if (!points) GTEST_SKIP() << "the Mall table is absent";
  Table raw = *points;
  for (int row = 0; row < raw.rows; ++row) raw.at(row, 0) *= (137.0 - 15) / (99 - 1);
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const auto curve = sweep(raw.view(), {.seed = seed});
    EXPECT_EQ(curve.suggested_k, 5) << seed;
    EXPECT_EQ(curve.strength, Strength::clear) << seed;
  }
}

/// A job large enough to wake the threads.
auto threaded_fit(const Matrix<float>& points) {
  return everything_in(fit(points.view(), {.k = 16, .max_iter = 2}, Device::cpu(4)));
}

TEST(Guest, ConcurrentCallsDoNotDisturbEachOther) {
  const Matrix<float> points = gaussian(6000, 8).as<float>();
  const auto expected = threaded_fit(points);
  std::vector<std::jthread> callers;
  for (int i = 0; i < 3; ++i)
    callers.emplace_back([&] { EXPECT_EQ(threaded_fit(points), expected); });
}

TEST(Guest, AForkedChildGetsTheSameResult) {
  const Matrix<float> points = gaussian(6000, 8).as<float>();
  const auto expected = threaded_fit(points);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(threaded_fit(points) == expected ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0) << "the child hung, crashed or got another result";
}

TEST(Guest, TheCallersFloatModesChangeNothingAndAreRestored) {
  const Matrix<float> subnormal = blobs(Table(1, 8), 6000, 1e-40).as<float>();
  const auto expected = threaded_fit(subnormal);
  std::fenv_t saved;
  std::fegetenv(&saved);
  std::fesetround(FE_UPWARD);
#ifdef __SSE__
  constexpr unsigned flush_subnormals = 0x8040;  // as -ffast-math does at start-up
  _mm_setcsr(_mm_getcsr() | flush_subnormals);
#endif
  const auto result = threaded_fit(subnormal);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
#ifdef __SSE__
  EXPECT_EQ(_mm_getcsr() & flush_subnormals, flush_subnormals);
#endif
  std::fesetenv(&saved);
  EXPECT_EQ(result, expected);
}

TEST(Guest, PrintsNothingEvenWithMoreThreadsThanCores) {
  const Table points = gaussian(1000, 8);
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  sweep(points.view(), {.k_max = 4, .max_iter = 2}, Device::cpu(300));
  EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");
}

TEST(Guest, ResultsKeepTheirAllocatorAlive) {
  auto allocator = std::make_shared<CountingAllocator>();
  const std::weak_ptr<Allocator> watcher = allocator;
  auto result = fit(gaussian(9, 2).view(), {.k = 2}, Device::cpu().with_allocator(allocator));
  allocator.reset();
  EXPECT_FALSE(watcher.expired());
  result = {};
  EXPECT_TRUE(watcher.expired());
}

}  // namespace
}  // namespace warpmeans::test
