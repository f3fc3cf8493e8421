// Runs the manual's C++ examples. tests/mpi/ranks_test.cpp runs scale.2.inc.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <vector>

#include "tests/support/matrix.hpp"
#include "warpmeans/warpmeans.hpp"

namespace wm = warpmeans;

namespace {

/// The names that the examples take for granted.
class Manual : public testing::Test {
 protected:
  static constexpr std::int64_t rows = 8192;
  static constexpr std::int64_t cols = 3;

  const std::vector<float> values =
      wm::test::blobs(wm::test::gaussian(5, cols, 1), rows, 0.02).as<float>().values;
  const wm::MatrixView<float> points{values.data(), rows, cols};
};

TEST_F(Manual, Readme) {
#include "README.0.inc"
  EXPECT_EQ(curve.suggested_k, 5);
  EXPECT_EQ(fit.inertia, curve.at(5).inertia);
}

TEST_F(Manual, Calls) {
#include "cpp.0.inc"
  EXPECT_EQ(labels.size(), rows);
  EXPECT_NEAR(scores.mean, curve.at(7).silhouette, 5 * scores.standard_error);
}

TEST_F(Manual, Views) {
  const float* data = values.data();
  const float* device_data = nullptr;
#include "cpp.1.inc"
  EXPECT_EQ(column_major.strides.col, rows);
  EXPECT_EQ(on_a_card.space, wm::MemorySpace::device);
}

TEST_F(Manual, Progress) {
  bool stop_requested = false;
  const auto show = [&](int /*iteration*/) { stop_requested = true; };
  const auto example = [&] {
#include "cpp.3.inc"
  };
  EXPECT_THROW(example(), wm::Canceled);
}

TEST_F(Manual, MiniBatches) {
  const std::vector<wm::MatrixView<float>> chunks(2, points);
#include "scale.1.inc"
  EXPECT_EQ(fit.k, 4096);
  EXPECT_EQ(state.rows, 2 * rows);
}

TEST_F(Manual, Preprocessing) {
  wm::save_model({.columns = {"x", "y", "z"}, .centers = {0, 0, 0}}, "model.json");
#include "cpp.2.inc"
  std::filesystem::remove("model.json");
  EXPECT_EQ(scaled.size(), rows * cols);
  EXPECT_EQ(labels.to_host(), std::vector<std::int32_t>(rows, 0));
}

TEST_F(Manual, Streaming) {
  const auto decode = [&](std::int64_t first, std::int64_t count, float* target) {
    std::copy_n(&values[first * cols], count * cols, target);
  };
#include "scale.0.inc"
  EXPECT_EQ(fit.centers.to_host(), wm::fit(this->points, {.k = 64}).centers.to_host());
}

}  // namespace
