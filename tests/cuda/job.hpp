// A Lloyd fit that runs on the reference, and on the card under any plan.
#pragma once

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "backends/cuda/platform/context.hpp"
#include "tests/cuda/device_support.hpp"
#include "tests/cuda/plans.hpp"
#include "tests/support/matrix.hpp"

namespace warpmeans::test {

/// Models that start at the first rows.
struct Job {
  Matrix<float> points;
  std::vector<int> ks;
  StopRule rule{0, 3};
  std::size_t memory_limit = 0;

  [[nodiscard]] LloydResult run(const Device& device, const cuda::Plan& plan = {},
                                const ProgressCallback& progress = {}) const {
    core::Dataset data(points.view(),
                       FitOptions{.memory_limit = memory_limit, .progress = progress}, device, {},
                       with_plan(plan));
    std::vector<core::Centers> starts;
    starts.reserve(ks.size());
    for (const int k : ks)
      starts.emplace_back(points.values.begin(), points.values.begin() + k * points.cols);
    return run_lloyd(data, starts, rule);
  }

  [[nodiscard]] LloydResult on_reference() const { return run(Device::reference()); }
  [[nodiscard]] LloydResult on_card(const cuda::Plan& plan) const {
    return run(Device::cuda(), plan);
  }

  /// Also checks the result.
  [[nodiscard]] cuda::Tally tally(const cuda::Plan& plan) const {
    return tally(plan, on_reference());
  }

  [[nodiscard]] cuda::Tally tally(cuda::Plan plan, const LloydResult& expected) const {
    const DeviceArray counts(std::vector<cuda::Tally>(1));
    plan.tally = counts.data();
    EXPECT_TRUE(on_card(plan) == expected);
    return counts.to_host().front();
  }

  void expect_every_plan_equal(cuda::Screen screen) const {
    const LloydResult expected = on_reference();
    std::vector<NamedPlan> plans = candidate_plans(screen);
    const std::int64_t terms = points.rows * points.cols * std::accumulate(ks.begin(), ks.end(), 0);
    const bool tensor = screen == cuda::Screen::half || screen == cuda::Screen::packed;
    plans.push_back(
        {"in parts", {.screen = screen, .terms_per_launch = terms / (tensor ? 20 : 3)}});
    for (const auto& [name, plan] : plans) EXPECT_TRUE(on_card(plan) == expected) << name;
  }
};

/// Skips a card with no float16 screen.
class TensorCoreTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    if (cuda::describe_card(0).compute_capability < 80) GTEST_SKIP() << "no float16 screen";
  }
};

}  // namespace warpmeans::test
