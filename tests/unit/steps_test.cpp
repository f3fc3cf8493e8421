// Preprocessing against results worked out by hand, and the model file.
#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "algorithms/saved_model/files.hpp"
#include "kernels/common/columns/yeo_johnson.hpp"
#include "tests/support/matrix.hpp"
#include "tests/support/thread_ranks.hpp"

namespace warpmeans::test {
namespace {

using Values = std::vector<double>;

TEST(StepSeries, AreWithinFourUnitsInTheLastPlace) {
  const auto units_off = [](double actual, long double exact) {
    return static_cast<double>(std::fabs(actual - exact)) / power_of_two(exponent_of(actual) - 52);
  };
  Random random(0);
  for (int i = 0; i < 20000; ++i) {
    const double small = std::ldexp(2 * random.uniform() - 1, -static_cast<int>(random.below(60)));
    const double large = std::ldexp(random.uniform(), static_cast<int>(random.below(990)));
    for (const double x : {small, large, 3 * std::fabs(small)}) {
      ASSERT_LE(units_off(log_one_plus(x), log1pl(x)), 4) << x;
    }
    for (const double x : {small, 709 * small}) {
      ASSERT_LE(units_off(exp_minus_one(x), expm1l(x)), 4) << x;
    }
  }
  EXPECT_EQ(exp_minus_one(1e9), HUGE_VAL);
  EXPECT_EQ(exp_minus_one(-1e9), -1);
}

TEST(StepFits, MatchResultsByHand) {
  const Table table{{1, 5}, {NAN, 5}, {7, 5}, {7, NAN}, {1, 5}};
  for (const Device& device : {Device::reference(), Device::cpu()}) {
    EXPECT_EQ(fit_impute(table.view(), {}, device).fill, (Values{4, 5}));
    EXPECT_EQ(fit_standard(table.view(), {}, device).scale, (Values{3, 1}));
    EXPECT_EQ(fit_clip(table.view(), {0.5, 1}, device).low, (Values{4, 5}));
    EXPECT_EQ(fit_robust(table.view(), {}, device).scale, (Values{6, 1}));

    const Table ends{{1, 5}, {7, 6}};
    const MinMaxFit range = fit_minmax(table.view(), {-1, 1}, device);
    Values scaled(4);
    transform_into(std::span(scaled), ends.view(), range, {}, device);
    EXPECT_EQ(scaled, (Values{-1, -1, 1, 1}));
    const MatrixView<double> back(scaled.data(), 2, 2);
    EXPECT_EQ(inverse_transform(back, range, {}, device).to_host(), ends.values);
    EXPECT_THROW(transform_into(std::span(scaled), table.view(), range, {}, device),
                 InvalidArgument);

    const PcaFit pca = fit_pca(Table{{3, -4}, {-3, 4}}.view(), {.components = 1}, device);
    EXPECT_NEAR(pca.components[0], -0.6, 1e-15);
    EXPECT_NEAR(pca.components[1], 0.8, 1e-15);
    EXPECT_NEAR(pca.explained_variance[0], 50, 1e-13);
  }
}

TEST(StepFits, DoNotDependOnTheNumberOfThreads) {
  // Tall enough for several items and waves, and wide enough for two bands of the covariance.
  for (const Table& table : {gaussian(140000, 3), gaussian(600, 130)}) {
    const PcaFit one = fit_pca(table.view(), {}, Device::cpu(1));
    const PcaFit three = fit_pca(table.view(), {}, Device::cpu(3));
    EXPECT_EQ(one.mean, three.mean);
    EXPECT_EQ(one.components, three.components);
    const PcaFit plain = fit_pca(table.view(), {}, Device::reference());
    for (int i = 0; i < table.cols; ++i) {
      EXPECT_NEAR(three.explained_variance[i], plain.explained_variance[i], 1e-9);
    }
    EXPECT_EQ(transform(table.view(), one, {}, Device::cpu(3)).to_host(),
              transform(table.view(), one, {}, Device::reference()).to_host());
    EXPECT_EQ(fit_robust(table.view(), {}, Device::cpu(3)).scale,
              fit_robust(table.view(), {}, Device::reference()).scale);
  }
}

TEST(StepFits, AreRefusedAcrossRanksThatMayStillApplyThem) {
  ThreadRank::Board board(2);
  const Device rank = Device::cpu().with_communicator(std::make_shared<ThreadRank>(board, 0));
  const Table table{{1}, {5}};
  EXPECT_THROW(fit_standard(table.view(), {}, rank), InvalidArgument);
  EXPECT_EQ(transform(table.view(), fit_standard(table.view()), {}, rank).to_host(),
            (Values{-1, 1}));
}

TEST(SavedModels, LabelEveryChunkAndNameItsFaultsByTheInputsRows) {
  Matrix<float> table = gaussian(40'000, 64).as<float>();
  const SavedModel model{
      .columns = std::vector<std::string>(64, "x"),
      .steps = {fit_minmax(table.view()), UnitLengthStep{64}, fit_clip(table.view())},
      .centers = gaussian(5, 64, 1).values};
  EXPECT_EQ(predict(table.view(), model).to_host(),
            predict(transform(table.view(), model).view(64), model.centers_view()).to_host());

  table.at(39'000, 3) = HUGE_VALF;
  try {
    predict(table.view(), model);
    FAIL();
  } catch (const InvalidData& error) {
    EXPECT_EQ(error.row(), 39'000);
    EXPECT_TRUE(std::string(error.what()).starts_with("row 39000, column 3 ")) << error.what();
  }
}

class ModelFile : public testing::Test {
 protected:
  void TearDown() override { std::remove(path.c_str()); }

  const std::string version_1 = WARPMEANS_FIXTURES "/model-v1.json";
  const std::string path = testing::TempDir() + "warpmeans-" + std::to_string(getpid()) + ".json";
};

TEST_F(ModelFile, KeepsEveryBit) {
  SavedModel model{.columns = {"x"}, .centers = {-0.0, 5e-324, 1e150, 0.1, 9007199254740994.0}};
  for (std::uint64_t i = 0; i < 2000; ++i) {
    const auto value = cast_bits<double>(random_bits(1, i));
    if (usable(value)) model.centers.push_back(value);
  }
  save_model(model, path);
  const Values loaded = load_model(path).centers;
  ASSERT_EQ(loaded.size(), model.centers.size());
  EXPECT_EQ(std::memcmp(loaded.data(), model.centers.data(), 8 * loaded.size()), 0);
}

// A model must give the same bits in every release, so these may never change.
TEST_F(ModelFile, Version1KeepsItsResults) {
  const SavedModel model = load_model(version_1);
  EXPECT_EQ(model.columns, (std::vector<std::string>{"age", "income", "größe"}));
  const Table rows{{25, 20, 1.62}, {NAN, 200, 1.71}, {66, 70, 1.4}};
  EXPECT_EQ(transform(rows.view(), model).to_host(),
            (Values{-0x1.cb039695eb39ep-1, -0x1.c5a705e5459b3p-2, 0x1.c8b272e7dce83p-1,
                    0x1.cee95f62f7c8ap-2, 0x1.e339ce4e9c7cap-2, -0x1.c367e32e391ecp-1}));
  EXPECT_EQ(predict(rows.view(), model).to_host(), (Labels{1, 0, 2}));
}

TEST_F(ModelFile, KeepsTheSphereAndTheNearestFill) {
  const Values poles{0, 0, 1, 0, 0, -1};
  save_model({.columns = {"lat", "lon"},
              .steps = {SphereStep{2, 0, 1}, NearestFillStep{3, poles}},
              .centers = poles},
             path);
  const Table rows{{0, 180}, {0, -270}, {-90, 12}, {NAN, 3}};
  EXPECT_EQ(transform(rows.view(), load_model(path)).to_host(),
            (Values{-1, 0, 0, 0, 1, 0, 0, 0, -1, 0, 0, 1}));
}

TEST_F(ModelFile, IsRefusedWhereverItIsCut) {
  std::ifstream file(version_1);
  const std::string text(std::istreambuf_iterator<char>(file), {});
  for (std::size_t size = 0; size < text.size() - 1; size += 37) {
    preprocess::replace_file(path, text.substr(0, size));
    EXPECT_THROW(load_model(path), ModelFileError) << size;
  }
}

TEST_F(ModelFile, IsNotWrittenForAnInconsistentModel) {
  for (const SavedModel& model :
       {SavedModel{.columns = {"x", "y"}, .centers = {1}}, SavedModel{.columns = {"x"}},
        SavedModel{.columns = {"\xff"}, .centers = {1}},
        SavedModel{.columns = {"x"}, .centers = {NAN}},
        SavedModel{.columns = {"x"}, .table = "[]", .centers = {1}},
        SavedModel{.columns = {"x"}, .steps = {ScaleStep{{0}, {0}}}, .centers = {1}}}) {
    EXPECT_THROW(save_model(model, path), InvalidArgument);
  }
  EXPECT_NE(access(path.c_str(), F_OK), 0);
}

}  // namespace
}  // namespace warpmeans::test
