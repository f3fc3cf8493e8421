// Bad arguments get a typed error that names the cause.
#include <gtest/gtest.h>

#include <cmath>
#include <new>
#include <string>
#include <vector>

#include "tests/support/matrix.hpp"
#include "tests/support/thread_ranks.hpp"

namespace warpmeans::test {
namespace {

/// The message of the E that `statement` throws.
#define MESSAGE_OF(E, ...)            \
  [&]() -> std::string {              \
    try {                             \
      static_cast<void>(__VA_ARGS__); \
    } catch (const E& error) {        \
      return error.what();            \
    }                                 \
    return "nothing was thrown";      \
  }()

#define EXPECT_ERROR(E, text, ...) \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, text, MESSAGE_OF(E, __VA_ARGS__))

class Errors : public testing::Test {
 protected:
  Table table{{1, 0}, {2, 1}, {3, 5}, {4, 4}};
  const MatrixView<double> points = table.view();
  const MatrixView<double> two_centers{points.data, 2, 2};
};

TEST_F(Errors, NameTheOptionOfAFit) {
  EXPECT_ERROR(InvalidArgument, "k must be from 1 to 16777216, not 0", fit(points, {}));
  EXPECT_ERROR(InvalidArgument, "k asks for 5 clusters, but there are only 4 rows",
               fit(points, {.k = 5}));
  EXPECT_ERROR(InvalidArgument, "n_init must", fit(points, {.k = 2, .n_init = 0}));
  EXPECT_ERROR(InvalidArgument, "max_iter must", fit(points, {.k = 2, .max_iter = 0}));
  EXPECT_ERROR(InvalidArgument, "tol must", fit(points, {.k = 2, .tol = -1}));
  EXPECT_ERROR(InvalidArgument, "not NaN", fit(points, {.k = 2, .tol = std::nan("")}));
  EXPECT_ERROR(InvalidArgument, "metric must", fit(points, {.k = 2, .metric = Metric::manhattan}));
  EXPECT_ERROR(InvalidArgument, "trials must", kmeans_plusplus(points, {.k = 2, .trials = 0}));
  EXPECT_ERROR(InvalidArgument, "k asks for 5", kmeans_plusplus(points, {.k = 5}));
  EXPECT_ERROR(InvalidArgument, "threads must", Device::cpu(-1));
}

TEST_F(Errors, NameTheOptionOfASweep) {
  EXPECT_ERROR(InvalidArgument, "k_min must", sweep(points, {.k_min = 0}));
  EXPECT_ERROR(InvalidArgument, "k_max must be from 3", sweep(points, {.k_min = 3, .k_max = 2}));
  EXPECT_ERROR(InvalidArgument, "k_max asks for 12", sweep(points));
  EXPECT_ERROR(InvalidArgument, "ks must", sweep(points, {.ks = {2, -1}}));
  EXPECT_ERROR(InvalidArgument, "ks asks for 9", sweep(points, {.ks = {9, 2}}));
  EXPECT_ERROR(InvalidArgument, "k = 3 was not part", sweep(points, {.k_max = 2}).at(3));
}

TEST_F(Errors, DescribeABadView) {
  const auto fit_view = [](const double* data, std::int64_t rows, std::int64_t cols) {
    return fit(MatrixView(data, rows, cols), {.k = 1});
  };
  EXPECT_ERROR(InvalidArgument, "rows, not 0", fit_view(points.data, 0, 2));
  EXPECT_ERROR(InvalidArgument, "rows, not 549755813888", fit_view(points.data, 1LL << 39, 2));
  EXPECT_ERROR(InvalidArgument, "columns, not 0", fit_view(points.data, 4, 0));
  EXPECT_ERROR(InvalidArgument, "columns, not 1048577", fit_view(points.data, 1, (1 << 20) + 1));
  EXPECT_ERROR(InvalidArgument, "points must not be a null", fit_view(nullptr, 4, 2));
  AnyMatrix shifted = two_centers;
  shifted.data = static_cast<const char*>(shifted.data) + 1;
  EXPECT_ERROR(InvalidArgument, "centers must be aligned to 8", predict(points, shifted));
}

TEST_F(Errors, CarryTheArgumentRowAndColumn) {
  table.at(2, 1) = std::nan("");
  try {
    fit(points, {.k = 2});
    ADD_FAILURE() << "NaN was accepted";
  } catch (const InvalidData& error) {
    EXPECT_STREQ(error.what(), "row 2, column 1 of points is NaN");
    EXPECT_EQ(error.matrix(), "points");
    EXPECT_EQ(error.problem(), "is NaN");
    EXPECT_TRUE(std::isnan(error.value().value_or(0)));
    EXPECT_EQ(error.row(), 2);
    EXPECT_EQ(error.column(), 1);
  }
  try {
    fit(points, {.k = 2, .n_init = -1});
    ADD_FAILURE() << "n_init was accepted";
  } catch (const InvalidArgument& error) {
    EXPECT_EQ(error.argument(), "n_init");
    EXPECT_EQ(error.problem(), "must be from 1 to 65536, not -1");
    EXPECT_EQ(error.rank(), -1);
  }
}

TEST_F(Errors, KeepTheirFieldsOnTheWayToOtherRanks) {
  // Longer than any fixed buffer would be.
  const std::string problem(5000, 'x');
  const auto errors = run_ranks(3, [&](const std::shared_ptr<Communicator>& link) {
    const auto progress = [&](const Progress& /*now*/) {
      if (link->rank() == 1) throw InvalidData("points", 7, 1, problem, 2.5);
      return true;
    };
    fit(points, {.k = 2, .progress = progress}, Device::cpu(1).with_communicator(link));
  });
  try {
    std::rethrow_exception(errors.at(2));
  } catch (const InvalidData& error) {
    EXPECT_EQ(error.what(), "on rank 1: row 7, column 1 of points " + problem);
    EXPECT_EQ(error.rank(), 1);
    EXPECT_EQ(error.matrix(), "points");
    EXPECT_EQ(error.problem(), problem);
    EXPECT_EQ(error.row(), 7);
    EXPECT_EQ(error.value(), 2.5);
  }
}

TEST_F(Errors, CountASavedModelsRowsFromTheStartOfTheInput) {
  const SavedModel model{.columns = {"x"}, .steps = {ScaleStep{{0}, {1}}}, .centers = {0, 1}};
  std::vector<double> rows((1 << 20) + 5);
  rows.back() = HUGE_VAL;
  EXPECT_ERROR(InvalidData, "row 1048580, column 0 of points is infinity",
               predict(MatrixView(rows.data(), std::ssize(rows), 1), model));
}

TEST_F(Errors, ComeFromEveryCallOnABadLastValue) {
  table.at(3, 1) = -HUGE_VAL;
  const char* text = "row 3, column 1 of points is -infinity";
  EXPECT_ERROR(InvalidData, text, sweep(points, {.k_max = 2}));
  EXPECT_ERROR(InvalidData, text, kmeans_plusplus(points, {.k = 2}));
  EXPECT_ERROR(InvalidData, text, predict(points, two_centers));
  EXPECT_ERROR(InvalidData, text, transform(points, two_centers));
  EXPECT_ERROR(InvalidData, text, inertia(points, two_centers));
  EXPECT_ERROR(InvalidData, text, silhouette(points, column_view(Labels{0, 0, 1, 1})));
  EXPECT_ERROR(InvalidData, "row 3, column 1 of centers", predict(two_centers, points));
}

TEST_F(Errors, ExplainOverflow) {
  const std::vector<double> heavy(4, 1e308);
  EXPECT_ERROR(InvalidData, "the inertia overflows", fit(points, {.k = 1, .weights = heavy}));
  table.at(1, 0) = 1e100;
  EXPECT_ERROR(InvalidData, "row 1, column 0 of centers does not fit float32",
               fit(Matrix<float>(4, 2).view(), {.centers = two_centers}));
  table.at(1, 0) = 1e200;
  EXPECT_ERROR(InvalidData, "squared distances overflow", fit(points, {.k = 1}));
}

TEST_F(Errors, RefuseRowsAndCentersWithoutDirection) {
  table.at(3, 0) = table.at(3, 1) = 0;
  EXPECT_ERROR(InvalidData, "row 3 of points has length zero",
               fit(points, {.k = 2, .metric = Metric::cosine}));
  EXPECT_ERROR(InvalidData, "row 3 of centers has length zero",
               predict(two_centers, points, {.metric = Metric::cosine}));
}

TEST_F(Errors, RefuseCentersAndOutputsThatDoNotMatch) {
  EXPECT_ERROR(InvalidArgument, "centers have 2 rows, but k is 3",
               fit(points, {.k = 3, .centers = two_centers}));
  EXPECT_ERROR(InvalidArgument, "centers have 1 columns, but the points have 2",
               predict(points, MatrixView(points.data, 2, 1)));
  EXPECT_ERROR(InvalidArgument, "metric must",
               predict(points, two_centers, {.metric = Metric::manhattan}));
  Labels labels(3);
  EXPECT_ERROR(InvalidArgument, "labels must have room for exactly 4",
               predict_into(labels, points, two_centers));
  std::vector<double> distances(9);
  EXPECT_ERROR(InvalidArgument, "distances must have room for exactly 8",
               transform_into(distances, points, two_centers));
}

TEST_F(Errors, RefuseMeaninglessWeights) {
  const auto weigh = [&](const std::vector<double>& weights) {
    return fit(points, {.k = 2, .weights = weights});
  };
  EXPECT_ERROR(InvalidData, "the weight of row 1 is -40", weigh({1, -40, 1, 1}));
  EXPECT_ERROR(InvalidData, "all weights are zero", weigh({0, 0, 0, 0}));
  EXPECT_ERROR(InvalidArgument, "only 1 rows of positive weight", weigh({0, 0, 1, 0}));
  EXPECT_ERROR(InvalidArgument, "weights must have one entry per row: 4, not 3", weigh({1, 1, 1}));
  EXPECT_ERROR(InvalidArgument, "weights must have one entry per row: 4, not 0", weigh({}));
  EXPECT_ERROR(InvalidArgument, "weights must be on the host",
               fit(points, {.k = 2, .weights = {points.data, 4, MemorySpace::device}}));
}

TEST_F(Errors, RefuseLabelsWithoutASilhouette) {
  const auto score = [&](const Labels& labels, std::int64_t sample_size = 0) {
    return silhouette(points, column_view(labels), {.sample_size = sample_size});
  };
  EXPECT_ERROR(InvalidArgument, "there are 1 for 4 rows", score({5, 5, 5, 5}));
  EXPECT_ERROR(InvalidArgument, "there are 4 for 4 rows", score({0, 1, 2, 3}));
  EXPECT_ERROR(InvalidArgument, "labels must have one entry per row", score({0, 1, 1}));
  EXPECT_ERROR(InvalidArgument, "sample_size must", score({0, 0, 1, 1}, -1));
  const Matrix<std::int32_t> two{{0, 3}, {0, 3}, {1, 3}, {1, 3}};
  EXPECT_ERROR(InvalidArgument, "there are 1 in column 1", silhouettes(points, two.view()));
  EXPECT_ERROR(InvalidArgument, "labels must be one column", silhouette(points, two.view()));
  EXPECT_ERROR(InvalidArgument, "at least one labeling",
               silhouettes(points, {two.values.data(), 4, 0}));
}

TEST_F(Errors, SayWhyADeviceCannotBeUsed) {
  ASSERT_TRUE(why_no_gpu(999).has_value());
  EXPECT_ERROR(DeviceError, "cannot use GPU 999: " + why_no_gpu(999).value_or(""),
               Device::cuda(999));
  const MatrixView<double> on_card{points.data, 4, 2, MemorySpace::device};
  EXPECT_ERROR(DeviceError, "a CPU device was named", fit(on_card, {.k = 2}, Device::cpu()));
  EXPECT_THROW(fit(on_card, {.k = 2}), DeviceError);
}

TEST_F(Errors, SayWhyMemoryRanOut) {
  struct Exhausted final : Allocator {
    void* allocate(std::size_t, MemorySpace, Stream) override { throw std::bad_alloc(); }
    void deallocate(void*, std::size_t, MemorySpace, Stream) noexcept override {}
  };
  EXPECT_ERROR(OutOfMemory, "memory_limit is 8", fit(points, {.k = 2, .memory_limit = 8}));
  EXPECT_ERROR(OutOfMemory, "the allocator reports",
               fit(points, {.k = 2}, Device::cpu().with_allocator(std::make_shared<Exhausted>())));
}

}  // namespace
}  // namespace warpmeans::test
