#include "algorithms/preprocess/eigenproblem.hpp"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <thread>

#include "tests/support/matrix.hpp"

namespace warpmeans::test {
namespace {

using preprocess::Eigenproblem;

struct Host {
  explicit Host(const Device& device, ProgressCallback progress = {})
      : monitor(std::move(progress)),
        backend(make_backend(
            device.kind() == Device::Kind::cpu ? core::Place::cpu : core::Place::reference,
            {{}, device, &budget, &monitor})) {}

  core::Budget budget;
  core::Monitor monitor;
  std::unique_ptr<core::Backend> backend;
};

Table symmetric(int size, const std::function<double(int, int)>& entry) {
  Table matrix(size, size);
  for (int i = 0; i < size; ++i) {
    for (int j = i; j < size; ++j) matrix.at(i, j) = matrix.at(j, i) = entry(i, j);
  }
  return matrix;
}

Table noise(int size) {
  Random random(size);
  return symmetric(size, [&](int, int) { return random.normal(); });
}

/// Orthonormal vectors with small residuals prove the values too.
void expect_solved(const Table& matrix) {
  const std::int64_t size = matrix.rows;
  Host host(Device::cpu(2));
  Eigenproblem problem(matrix.values, size, *host.backend);
  const std::vector<double>& values = problem.values();
  const std::vector<double> vectors = problem.vectors(size);
  ASSERT_TRUE(std::ranges::is_sorted(values, std::greater{}));
  const double norm = std::max(std::fabs(values.front()), std::fabs(values.back()));
  for (std::int64_t i = 0; i < size; ++i) {
    const double* vector = &vectors[i * size];
    for (std::int64_t j = 0; j < size; ++j) {
      const double image = std::inner_product(vector, vector + size, &matrix.at(j, 0), 0.0);
      ASSERT_NEAR(image, values[i] * vector[j], 2e-14 * norm);
      ASSERT_NEAR(std::inner_product(vector, vector + size, &vectors[j * size], 0.0), i == j,
                  2e-14);
    }
  }
}

TEST(Eigenproblem, SolvesNoiseOfOddSizesAndAnyScale) {
  for (const int size : {1, 2, 3, 7, 8, 9, 33, 70, 261}) expect_solved(noise(size));
  for (const double scale : {1e-290, 1e300}) {
    Table matrix = noise(20);
    for (double& entry : matrix.values) entry *= scale;
    expect_solved(matrix);
  }
}

TEST(Eigenproblem, SolvesRepeatedCloseAndGradedValues) {
  constexpr int size = 41;
  const Table base = noise(size);
  const std::function<double(int, int)> entries[] = {
      [](int, int) { return 0.0; },
      [](int, int) { return 1.0; },
      [](int i, int j) { return i == j ? 1.0 : 0.0; },
      [](int i, int j) { return i % 5 == j % 5 ? 1.0 : 0.0; },
      [](int i, int j) { return j == i + 1 ? 1.0 : 0.0; },
      [](int i, int j) { return 1.0 / (i + j + 1); },
      [](int i, int j) { return i == j ? std::abs(i - size / 2) : int{j == i + 1}; },
      [&](int i, int j) { return (i == j ? 1 : 0) + 1e-15 * base.at(i, j); },
      [&](int i, int j) { return std::ldexp(base.at(i, j), -12 * (i + j)); },
      [&](int i, int j) { return std::ldexp(base.at(i, j), 12 * (i + j)); },
      [&](int i, int j) { return std::ldexp(base.at(i, j), i + j); }};
  for (const auto& entry : entries) {
    SCOPED_TRACE(&entry - entries);
    expect_solved(symmetric(size, entry));
  }
}

TEST(Eigenproblem, HasTheSameBitsForAnyThreadsInstructionsAndCount) {
  const Table matrix = noise(330);
  const std::vector<double> vectors =
      Eigenproblem(matrix.values, 330, *Host(Device::reference()).backend).vectors(40);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    const std::vector<double> fewer =
        Eigenproblem(matrix.values, 330, *Host(Device::cpu(3)).backend).vectors(35);
    EXPECT_TRUE(std::equal(fewer.begin(), fewer.end(), vectors.begin())) << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Eigenproblem, CanBeCanceled) {
  bool go_on = true;
  Host host(Device::cpu(1), [&](const Progress&) { return go_on; });
  Eigenproblem solved(noise(9).values, 9, *host.backend);
  go_on = false;
  std::this_thread::sleep_for(std::chrono::milliseconds(60));  // until the next poll is due
  EXPECT_THROW((void)solved.vectors(1), Canceled);
  EXPECT_THROW(Eigenproblem(noise(9).values, 9, *host.backend), Canceled);
}

}  // namespace
}  // namespace warpmeans::test
