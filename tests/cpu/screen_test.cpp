// No screen may claim a wider margin than the true one. The inputs put each rounding at its worst,
// close enough to the bounds that any of them fails here when halved.
#include "kernels/cpu/assign/screen.hpp"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "backends/cpu/scratch.hpp"

namespace warpmeans::cpu {
namespace {

using Values = std::vector<double>;

/// A row with two centers, and a scaling whose origin is the same in each column.
struct Trial {
  Values row;
  Values first;
  Values second;
  float origin = 0;
  double scale = 1;
};

double distance(const Values& a, const Values& b) {
  long double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i)
    sum += std::pow(static_cast<long double>(a[i]) - b[i], 2);
  return static_cast<double>(std::sqrt(sum));
}

/// Checks the label and the claimed margin, and returns whether a margin was claimed.
bool check(const Screen& screen, bool gap_per_center, double unit, Trial trial) {
  const auto cols = static_cast<int>(trial.row.size());
  const std::vector<float> row(trial.row.begin(), trial.row.end());
  trial.row.assign(row.begin(), row.end());
  const Values origin(std::size_t{panel_rows} * cols, trial.origin);
  const std::vector<float> origin32(origin.begin(), origin.end());
  const ScreenedRows source{rows_of(MatrixView<float>(row.data(), 1, cols)),
                            {1},
                            {origin.data(), origin32.data(), trial.scale}};

  core::Memory memory(core::host_allocator(), MemorySpace::host, nullptr);
  const Scratch scratch(memory, 1, cols, 2);
  Buffer<Word> panel = memory.take<Word>(std::size_t{panel_rows} * screen.row_words(cols));
  screen.encode_rows(source, 0, 1, scratch[0], panel.data());
  Values centers(2 * padded(cols));
  std::copy_n(trial.first.begin(), cols, centers.begin());
  std::copy_n(trial.second.begin(), cols, centers.begin() + padded(cols));
  const std::size_t words = screen.center_words(cols);
  std::vector<Word> codes(2 * words);
  for (int i = 0; i < 2; ++i) {
    screen.encode_center(&centers[i * padded(cols)], cols, source.scaling, scratch[0],
                         &codes[i * words]);
  }

  std::int32_t label = -1;
  alignas(64) float bound_gaps[panel_rows] = {};
  const LabelJob job{.k = 2,
                     .centers = centers.data(),
                     .codes = codes.data(),
                     .any_outside = true,
                     .labels = &label,
                     .fresh = true,
                     .bound_gaps = bound_gaps,
                     .tile_panels = 1,
                     .gaps_fresh = true,
                     .measure_gaps = true,
                     .drift = nullptr,
                     .joint_drift = 0,
                     .mostly_moved = false};
  Tally tally;
  screen.label(source, 0, 1, panel.data(), job, scratch[0], nullptr, tally);

  const double lead =
      (distance(trial.row, trial.second) - distance(trial.row, trial.first)) * trial.scale;
  if (std::abs(lead) > 1e-12 * distance(trial.row, trial.first) * trial.scale) {
    EXPECT_EQ(label, lead > 0 ? 0 : 1) << cols << " columns";
  }
  const double claimed = bound_gaps[gap_per_center ? 1 - label : 0] * unit;
  EXPECT_LE(claimed, std::abs(lead)) << cols << " columns";
  return claimed > 0;
}

class ScreenBound : public testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override { use_target(GetParam()); }
  void TearDown() override { use_target(0); }

  static bool check_shorts(const Trial& trial) {
    return check(short_screen(), false, std::sqrt(2.0), trial);
  }
  static bool check_floats(const Trial& trial) { return check(float_screen(), false, 1, trial); }
  static bool check_direct(const Trial& trial) { return check(direct_screen(), false, 1, trial); }
  static bool check_bytes(const Trial& trial) { return check(byte_screen(), true, 1, trial); }

  double uniform(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }

 private:
  static void use_target(std::int64_t target) {
    hwy::SetSupportedTargetsForTest(target);
    hwy::GetChosenTarget().DeInit();
  }

  std::mt19937_64 random_{7};
};

TEST_P(ScreenBound, ShortsSurviveEveryCoordinateRoundingTowardTheLeader) {
  for (const int cols : {1, 2, 3, 8, 47, 300}) {
    EXPECT_TRUE(check_shorts({Values(cols, 0.499), Values(cols, -100.499), Values(cols, 200.501)}));
    EXPECT_FALSE(
        check_shorts({Values(cols, 0.499), Values(cols, -100.499), Values(cols, 100.501)}));
  }
}

TEST_P(ScreenBound, BytesSurviveResidualsAlignedWithTheOtherSide) {
  for (const int cols : {48, 101, 1000}) {
    // One value of 127 * 64 fixes the quantum at 64 for rows, and at 64 or 127 for centers.
    const auto with_quantum = [&](double value) {
      Values values(cols, value);
      values[0] = 127 * 64;
      return values;
    };
    const double whole = 127 * 64;
    EXPECT_TRUE(check_bytes({with_quantum(64 * 20.51), Values(cols, whole), Values(cols, -whole)}));
    // Close calls, which the first codes leave open, on either side of a tie.
    for (double offset = -60; offset < 60; offset += 1.7) {
      check_bytes({with_quantum(64 * 20.51), with_quantum(64 * 20.51 + 2000.3),
                   with_quantum(64 * 20.51 - 2000 + offset)});
    }
    for (const double quantum : {64, 127}) {
      EXPECT_TRUE(check_bytes(
          {Values(cols, whole), with_quantum(quantum * 30.51), with_quantum(quantum * 10.49)}));
    }
  }
}

TEST_P(ScreenBound, FloatsSurviveFramingFarFromTheOrigin) {
  int claims = 0;
  for (int i = 0; i < 4000; ++i) {
    // Relative rounding is largest just above a power of two.
    const double at = uniform(1, 1.02);
    const Trial trial{{at},
                      {at - uniform(1e-5, 2e-5)},
                      {at + uniform(3e-5, 4e-5)},
                      static_cast<float>(uniform(-0.01, 0)),
                      uniform(1, 1.02) * 8192};
    claims += check_floats(trial) ? 1 : 0;
  }
  EXPECT_EQ(claims, 4000);
}

TEST_P(ScreenBound, DirectSumsSurviveCentersRoundingTowardAWiderMargin) {
  for (const int cols : {16, 45, 300}) {
    // From 2^23 on, float32 holds whole numbers only.
    constexpr double at = 0x1p23 + 100;
    for (const double second : {at + 10.501, at + 20.501}) {
      EXPECT_TRUE(
          check_direct({Values(cols, at), Values(cols, at - 10.499), Values(cols, second)}));
    }
  }
}

TEST_P(ScreenBound, AllSurviveNearTiesAtAnyScale) {
  int claims = 0;
  for (int i = 0; i < 1500; ++i) {
    const auto cols = static_cast<int>(std::exp(uniform(0, 5.5)));
    const auto magnitude = [&] {
      return std::pow(10, i % 3 == 0 ? uniform(-25, 25) : uniform(0, 4));
    };
    const double row_scale = magnitude();
    const double step_scale = magnitude();
    const double stretch = 1 + std::pow(10, uniform(-9, 1));
    Trial trial;
    for (int col = 0; col < cols; ++col) {
      const double step = uniform(-1, 1) * step_scale;
      trial.row.push_back(static_cast<float>(uniform(-1, 1) * row_scale));
      trial.first.push_back(trial.row.back() + step);
      trial.second.push_back(trial.row.back() + (uniform(0, 1) < 0.5 ? step : -step) * stretch);
    }
    if (i % 2 == 0) std::swap(trial.first, trial.second);
    for (const auto check_screen : {check_shorts, check_floats, check_bytes}) {
      claims += check_screen(trial) ? 1 : 0;
    }
    if (cols >= panel_rows && trial.scale >= 0x1p-30 && trial.scale <= 0x1p40) check_direct(trial);
  }
  EXPECT_GT(claims, 1000);
}

INSTANTIATE_TEST_SUITE_P(Targets, ScreenBound,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

}  // namespace
}  // namespace warpmeans::cpu
