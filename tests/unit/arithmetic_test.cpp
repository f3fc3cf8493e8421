// kernels/common: the arithmetic that every backend shares.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <vector>

#include "kernels/common/distance.hpp"
#include "kernels/common/exact_sum.hpp"
#include "kernels/common/update/stop_rule.hpp"
#include "tests/support/matrix.hpp"

namespace warpmeans::test {
namespace {

/// The squared length of a row that has 2^27 in column 0 and 1 in each of `ones`, less 2^54.
/// Doubles near 2^54 are 4 apart, so the result shows which ones were added to each other first.
double excess_with_ones_in(std::initializer_list<int> ones) {
  std::vector<double> row(27);
  row[0] = 0x1p27;
  for (const int col : ones) row[col] = 1;
  return squared_distance(row, Origin{}, 27) - 0x1p54;
}

TEST(Distance, PutsEveryEighthColumnInOneLane) {
  EXPECT_EQ(excess_with_ones_in({8, 16, 24}), 0);
  EXPECT_EQ(excess_with_ones_in({9, 17, 25}), 4);
}

TEST(Distance, FoldsTheLanesInAFixedTree) {
  EXPECT_EQ(excess_with_ones_in({1, 2, 3, 4, 5, 6, 7}), 4);  // left to right: 0; exact: 8
  EXPECT_EQ(excess_with_ones_in({2, 4, 6}), 0);
  EXPECT_EQ(excess_with_ones_in({2, 6, 10}), 4);
  EXPECT_EQ(excess_with_ones_in({1, 3, 5}), 4);
}

TEST(Distance, RoundsEachSquareBeforeAddingIt) {
  // Column 8's square drops 2^-54. A fused multiply-add would keep that, and round the sum up.
  const Table row{{1.25 * 0x1p-27, 0, 0, 0, 0, 0, 0, 0, 1 + 0x1p-27}};
  for (const Device& device : {Device::reference(), Device::cpu()}) {
    EXPECT_EQ(inertia(row.view(), Table(1, 9).view(), {}, device), 1 + 0x1p-26);
  }
}

TEST(Distance, StaysWithinItsStatedError) {
  for (const int cols : {1, 7, 8, 9, 100, 4099}) {
    const Table rows = gaussian(20, cols, cols);
    for (int row = 1; row < rows.rows; ++row) {
      const double truth =
          brute_inertia(MatrixView(&rows.at(row, 0), 1, cols), MatrixView(&rows.at(0, 0), 1, cols));
      EXPECT_NEAR(squared_distance(&rows.at(row, 0), &rows.at(0, 0), cols), truth,
                  truth * canonical_relative_error(cols));
    }
  }
}

TEST(Distance, ScalesTinyRowsToUnitLength) {
  for (const double unit : {1.0, 0x1p-600, 0x1p400}) {
    EXPECT_EQ(unit_scale(std::vector{3 * unit, 4 * unit}, 2), 0.2 / unit);
  }
  EXPECT_EQ(unit_scale(std::vector{0.0, -0.0}, 2), 0);
}

double exact_sum_of(const std::vector<double>& values) {
  ExactSum sum;
  for (const double value : values) sum.add(value);
  return sum.value();
}

TEST(ExactSum, EqualsTheRoundedSumOfBigIntegers) {
  Random random(1);
  for (const int unit : {-1000, -77, 0, 13, 850}) {
    std::vector<double> values;
    __int128 truth = 0;
    for (int i = 0; i < 2000; ++i) {
      const std::int64_t mantissa = random.below(std::int64_t{1} << 54) - (std::int64_t{1} << 53);
      const int shift = static_cast<int>(random.below(60));
      truth += mantissa * (static_cast<__int128>(1) << shift);
      values.push_back(std::ldexp(mantissa, shift + unit));
    }
    const double expected = std::ldexp(static_cast<double>(truth), unit);
    EXPECT_EQ(exact_sum_of(values), expected);
    std::sort(values.begin(), values.end());
    EXPECT_EQ(exact_sum_of(values), expected);
  }
}

TEST(ExactSum, SpansTheWholeRangeOfFloat64) {
  constexpr double most = std::numeric_limits<double>::max();
  EXPECT_EQ(exact_sum_of({most, 0x1p-1074, most, -most, -most}), 0x1p-1074);
  EXPECT_EQ(exact_sum_of({1e30, -3, -1e30}), -3);
  EXPECT_EQ(exact_sum_of({0.1, -0.1}), 0);
  EXPECT_EQ(exact_sum_of({most, most}), std::numeric_limits<double>::infinity());
}

TEST(ExactSum, ReadsTheSameInAnyLayoutThatHoldsTheValues) {
  for (int exponent = -100; exponent <= 100; exponent += 3) {
    const Matrix<float> values = blobs({{0}}, 50, std::ldexp(1, exponent), exponent).as<float>();
    const auto [smallest, largest] =
        std::ranges::minmax(values.values, {}, [](float value) { return std::abs(value); });
    const SumLayout layout = layout_for(bit_range(std::abs(smallest), std::abs(largest), 24));
    std::vector<std::int64_t> limbs(layout.limbs);
    ExactSum full;
    for (const float value : values.values) {
      for_each_digit(value, layout, [&](int limb, std::int64_t digit) { limbs.at(limb) += digit; });
      full.add(value);
    }
    const WideReal small = read_sum(limbs.data(), layout);
    const WideReal large = read_sum(full.limbs, full_layout());
    EXPECT_LE(layout.limbs, 3);
    EXPECT_EQ(std::tie(small.high, small.low, small.exponent),
              std::tie(large.high, large.low, large.exponent));
  }
}

TEST(ExactSum, KeepsTheRoundingErrorOfAProduct) {
  ExactSum sum;
  for_each_product_digit(1 + 0x1p-40, 1 - 0x1p-40, full_layout(),
                         [&](int limb, std::int64_t digit) { sum.limbs[limb] += digit; });
  sum.add(-1.0);
  EXPECT_EQ(sum.value(), -0x1p-80);
}

TEST(ExactSum, TakesTheMeanOfEqualValuesExactly) {
  // Rounding the sum and then the quotient misses the value for some counts.
  for (const double value : {0.1, -7.31, 1e-300, 1e150}) {
    ExactSum sum;
    for (int count = 1; count <= 200; ++count) {
      sum.add(value);
      EXPECT_EQ(mean_of(read_sum(sum.limbs, full_layout()), wide_count(count)), value);
    }
  }
}

TEST(Rows, WidensEveryFloat16) {
  for (std::uint16_t bits = 0; bits < 0x7c00; ++bits) {
    const int exponent = bits >> 10;
    const int fraction = bits & 1023;
    const double value =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    ASSERT_EQ(widen(Float16{bits}), value);
    ASSERT_EQ(widen(Float16{static_cast<std::uint16_t>(bits | 0x8000)}), -value);
  }
  EXPECT_TRUE(std::isinf(widen(Float16{0x7c00})));
  EXPECT_TRUE(std::isnan(widen(Float16{0x7e00})));
  EXPECT_EQ(widen(BFloat16{0xc020}), -2.5F);
}

TEST(RandomNumbers, AreSplitMix64) {
  EXPECT_EQ(random_bits(0, 0), 0xe220a8397b1dcdafU);
  EXPECT_EQ(random_bits(0, 1), 0x6e789e6aa1b965f4U);
}

TEST(RandomNumbers, ExponentialIsTheLogarithmOfUniform) {
  for (int index = 0; index < 5000; ++index) {
    const double truth = -std::log(random_uniform(9, index));
    ASSERT_NEAR(random_exponential(9, index), truth, truth * 1e-11);
  }
}

TEST(StopRule, ComparesAShiftWithItsShareOfTheGap) {
  constexpr StopRule rule{.tol = 0.25, .max_iter = 9};
  EXPECT_TRUE(rule.settled(1, 16, 4));
  EXPECT_FALSE(rule.settled(1, 16, 5));
  EXPECT_FALSE(rule.settled(1e-300, 0, 2));
}

TEST(StopRule, PrefersConvergenceToToleranceToTheLimit) {
  constexpr StopRule rule{.tol = 0.25, .max_iter = 9};
  constexpr Status last{State::running, 8};
  EXPECT_EQ(rule.advance(last, false, true).state, State::converged);
  EXPECT_EQ(rule.advance(last, true, true).state, State::tolerance);
  EXPECT_EQ(rule.advance(last, true, false).state, State::max_iter);
  EXPECT_EQ(rule.advance({State::running, 7}, true, false).state, State::running);
  EXPECT_EQ(rule.advance({State::refilled, 0}, true, true).state, State::running);
}

TEST(ExactSums, CarriesLetASumOutgrowItsLimbs) {
  // Doubling a sum 38 times stands for adding 2^38 equal values.
  for (const double value : {256 - 0x1p-45, -1.0 / 3, 1e-300, 1e290}) {
    ExactSum sum;
    sum.add(value);
    for (int doubling = 0; doubling < 38; ++doubling) {
      sum.add(ExactSum(sum));
      sum.carry();
    }
    EXPECT_EQ(sum.value(), value * 0x1p38);
  }
}

}  // namespace
}  // namespace warpmeans::test
