// Calls over MPI against one process on the rows in rank order.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "tests/support/matrix.hpp"
#include "warpmeans/mpi.hpp"

namespace warpmeans::test {
namespace {

enum class Shards : std::uint8_t { even, uneven, only_last };

class Ranks : public testing::TestWithParam<Shards> {
 protected:
  static constexpr std::int64_t rows = 3'001;
  static constexpr std::int64_t cols = 5;

  /// Uneven: one row, then none, then the rest in equal parts.
  [[nodiscard]] std::int64_t first_of(std::int64_t rank) const {
    const std::int64_t size = world->size();
    if (rank == size) return rows;
    if (GetParam() == Shards::even) return rows * rank / size;
    if (GetParam() == Shards::only_last || rank == 0) return 0;
    return rank <= 2 ? 1 : rows * (rank - 2) / (size - 2);
  }

  template <class Values>
  [[nodiscard]] Values own_part(const Values& values, std::int64_t width = 1) const {
    return {values.begin() + first * width, values.begin() + (first + count) * width};
  }

  [[nodiscard]] MatrixView<float> own() const {
    return {count == 0 ? nullptr : &all.at(first, 0), count, cols};
  }

  void expect_same(const Model<float>& actual, const Model<float>& expected) const {
    EXPECT_EQ(actual.centers.to_host(), expected.centers.to_host());
    EXPECT_EQ(actual.inertia, expected.inertia);
    EXPECT_EQ(actual.iterations, expected.iterations);
    EXPECT_EQ(actual.stop_reason, expected.stop_reason);
    EXPECT_EQ(actual.sizes, expected.sizes);
  }

  void expect_same(const Fit<float>& actual, const Fit<float>& expected) const {
    expect_same(static_cast<const Model<float>&>(actual), expected);
    EXPECT_EQ(actual.labels.to_host(), own_part(expected.labels.to_host()));
  }

  /// A failed call must leave nothing in flight that the next one could receive.
  void expect_still_in_step() const {
    expect_same(fit(own(), {.k = 2}, together), fit(all.view(), {.k = 2}, alone));
  }

  std::shared_ptr<Communicator> world = mpi_communicator(MPI_COMM_WORLD);
  Device alone = Device::cpu(1);
  Device together = alone.with_communicator(world);
  Matrix<float> all = blobs(gaussian(6, cols, 1), rows, 0.4).as<float>();
  std::int64_t first = first_of(world->rank());
  std::int64_t count = first_of(world->rank() + 1) - first;
  bool is_last = world->rank() == world->size() - 1;
};

TEST_P(Ranks, ExampleOfTheManual) {
  namespace wm = warpmeans;
  const MatrixView<float> own_rows = own();
#include "scale.2.inc"
  expect_same(fit, wm::fit(all.view(), {.k = 64}, alone));
}

TEST_P(Ranks, Fit) {
  for (const FitOptions& options : {
           FitOptions{.k = 6, .seed = 3},
           FitOptions{.k = 9, .init = Init::random_rows, .n_init = 3, .refine = false},
           FitOptions{.k = 4, .tol = 0, .metric = Metric::cosine},
           FitOptions{.centers = MatrixView<float>(all.values.data(), 7, cols)},
       }) {
    expect_same(fit(own(), options, together), fit(all.view(), options, alone));
  }
}

TEST_P(Ranks, WeightsWithZeros) {
  std::vector<double> weights(rows);
  for (std::int64_t row = 0; row < rows; ++row) weights[row] = 0.3 * static_cast<double>(row % 4);
  const std::vector<double> own_weights = own_part(weights);
  expect_same(fit(own(), {.k = 5, .weights = own_weights}, together),
              fit(all.view(), {.k = 5, .weights = weights}, alone));
}

TEST_P(Ranks, SourcesAndDevicesMayDiffer) {
  const RowSource<float> source{count, cols, [&](std::int64_t from, std::int64_t n, float* target) {
                                  std::copy_n(&all.at(first + from, 0), n * cols, target);
                                }};
  const Device reference = Device::reference().with_communicator(world);
  expect_same(is_last ? fit(source, {.k = 6}, together) : fit(own(), {.k = 6}, reference),
              fit(all.view(), {.k = 6}, alone));
}

TEST_P(Ranks, Seeds) {
  EXPECT_EQ(kmeans_plusplus(own(), {.k = 20, .seed = 5}, together),
            kmeans_plusplus(all.view(), {.k = 20, .seed = 5}, alone));
}

TEST_P(Ranks, GivenCenters) {
  const MatrixView<float> centers(all.values.data(), 7, cols);
  EXPECT_EQ(predict(own(), centers, {}, together).to_host(),
            own_part(predict(all.view(), centers, {}, alone).to_host()));
  EXPECT_EQ(transform(own(), centers, {}, together).to_host(),
            own_part(transform(all.view(), centers, {}, alone).to_host(), centers.rows));
  EXPECT_EQ(inertia(own(), centers, {}, together), inertia(all.view(), centers, {}, alone));
}

TEST_P(Ranks, Sweep) {
  const SweepOptions options{.k_min = 2, .k_max = 8, .seed = 2};
  const auto actual = sweep(own(), options, together);
  const auto expected = sweep(all.view(), options, alone);
  EXPECT_EQ(actual.suggested_k, expected.suggested_k);
  EXPECT_EQ(actual.strength, expected.strength);
  for (const auto& model : expected) {
    expect_same(actual.at(model.k), model);
    EXPECT_EQ(actual.at(model.k).calinski_harabasz, model.calinski_harabasz);
    EXPECT_EQ(actual.at(model.k).davies_bouldin, model.davies_bouldin);
    EXPECT_NEAR(actual.at(model.k).silhouette, model.silhouette, 1e-6);
  }
}

// Silhouettes are the one result that is promised within a tolerance. The sample is exact.
TEST_P(Ranks, EstimatedSilhouette) {
  const Labels labels = planted_labels(rows, 6);
  const Labels own_labels = own_part(labels);
  const SilhouetteOptions options{.sample_size = 200, .seed = 4};
  const Silhouette actual = silhouette(own(), column_view(own_labels), options, together);
  const Silhouette expected = silhouette(all.view(), column_view(labels), options, alone);
  EXPECT_TRUE(actual.estimated);
  EXPECT_NEAR(actual.mean, expected.mean, 1e-6);
  EXPECT_NEAR(actual.standard_error, expected.standard_error, 1e-6);
  double highest = actual.mean;
  MPI_Allreduce(MPI_IN_PLACE, &highest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  EXPECT_EQ(actual.mean, highest);
}

TEST_P(Ranks, BadValueOnOneRank) {
  const float good = std::exchange(all.at(rows - 1, 3), std::numeric_limits<float>::quiet_NaN());
  try {
    fit(own(), {.k = 3}, together);
    ADD_FAILURE() << "NaN was accepted";
  } catch (const InvalidData& error) {
    EXPECT_EQ(error.column(), 3);
  }
  all.at(rows - 1, 3) = good;
  expect_still_in_step();
}

TEST_P(Ranks, BadOptionOnOneRank) {
  EXPECT_THROW(fit(own(), {.k = 3, .tol = is_last ? -1.0 : 0.0}, together), InvalidArgument);
  expect_still_in_step();
}

TEST_P(Ranks, NoMemoryOnOneRank) {
  EXPECT_THROW(fit(own(), {.k = 3, .memory_limit = is_last ? 16U : 0U}, together), OutOfMemory);
  expect_still_in_step();
}

TEST_P(Ranks, CancelOnOneRank) {
  for (const Stage stage : {Stage::preparing, Stage::seeding, Stage::iterating, Stage::refining}) {
    const auto progress = [&](const Progress& now) { return !is_last || now.stage != stage; };
    EXPECT_THROW(fit(own(), {.k = 8, .progress = progress}, together), Canceled);
  }
  expect_still_in_step();
}

TEST_P(Ranks, CallersExceptionOnOneRank) {
  const FitOptions options{.k = 8, .progress = [&](const Progress& now) {
                             if (is_last && now.stage == Stage::iterating) {
                               throw std::out_of_range("the caller's");
                             }
                             return true;
                           }};
  if (is_last) {
    EXPECT_THROW(fit(own(), options, together), std::out_of_range);
  } else {
    EXPECT_THROW(fit(own(), options, together), RankError);
  }
  expect_still_in_step();
}

TEST_P(Ranks, Disagreement) {
  if (world->size() < 2) GTEST_SKIP() << "it takes two ranks";
  const FitOptions usual{.k = 3};
  for (const FitOptions& odd : {
           FitOptions{.k = 4},
           FitOptions{.k = 3, .seed = 1},
           FitOptions{.k = 3, .tol = 0},
           FitOptions{.k = 3, .refine = false},
           FitOptions{.k = 3, .metric = Metric::cosine},
       }) {
    EXPECT_THROW(fit(own(), is_last ? odd : usual, together), InvalidArgument);
  }
  const MatrixView<float> centers(&all.at(is_last ? 1 : 0, 0), 3, cols);
  EXPECT_THROW(fit(own(), {.centers = centers}, together), InvalidArgument);
  if (is_last) {
    EXPECT_THROW(sweep(own(), {}, together), Error);
  } else {
    EXPECT_THROW(fit(own(), usual, together), Error);
  }
  expect_still_in_step();
}

INSTANTIATE_TEST_SUITE_P(Mpi, Ranks,
                         testing::Values(Shards::even, Shards::uneven, Shards::only_last));

}  // namespace
}  // namespace warpmeans::test
