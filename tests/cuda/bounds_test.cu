// No screen errs by more than its bound, and on the worst inputs each errs by more than half of it.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "backends/cuda/platform/context.hpp"
#include "kernels/cuda/assign/copy_centers.cuh"
#include "kernels/cuda/assign/copy_rows.cuh"
#include "kernels/cuda/assign/tensor_core/screen_moved.cuh"
#include "kernels/cuda/assign/yinyang/group_bound.cuh"
#include "kernels/cuda/launch.cuh"
#include "tests/cuda/device_support.hpp"
#include "tests/support/matrix.hpp"

namespace warpmeans::cuda {
namespace {

using test::DeviceArray;
using test::Table;

/// How far `truth` lies from the middle of its bounds, as a share of the way to either.
double share_of_bound(long double lower, long double truth, long double upper) {
  if (std::isinf(upper)) return truth >= lower ? 0 : INFINITY;
  return static_cast<double>(std::abs(2 * truth - lower - upper) / (upper - lower));
}

/// Normal values whose magnitudes span many powers of two, by row and within a row.
Table ragged(int rows, int cols, double row_octaves, double value_octaves, std::uint64_t seed) {
  Table table = test::gaussian(rows, cols, seed);
  test::Random random(seed);
  for (int row = 0; row < rows; ++row) {
    const double scale = std::exp2(row_octaves * (2 * random.uniform() - 1));
    for (int col = 0; col < cols; ++col) {
      table.at(row, col) *= scale * std::exp2(value_octaves * (2 * random.uniform() - 1));
    }
  }
  return table;
}

Table filled(int rows, int cols, double value) {
  Table table(rows, cols);
  std::ranges::fill(table.values, value);
  return table;
}

/// The largest share of its bound that the float32 score of any pair uses.
double float_share(const Table& rows, const Table& centers, bool rounded) {
  const FloatBound bound(static_cast<int>(rows.cols), rounded);
  double worst = 0;
  for (int row = 0; row < rows.rows; ++row) {
    for (int label = 0; label < centers.rows; ++label) {
      float score = 0;
      float magnitudes = 0;
      long double square = 0;
      for (int col = 0; col < rows.cols; ++col) {
        const auto x = static_cast<float>(rows.at(row, col));
        const auto c = static_cast<float>(centers.at(label, col));
        score = std::fma(x - c, x - c, score);
        magnitudes += std::abs(x);
        const long double from = rounded ? rows.at(row, col) : x;
        const long double difference = from - (rounded ? centers.at(label, col) : c);
        square += difference * difference;
      }
      const float error = bound.row_error(magnitudes);
      worst = std::max(worst, share_of_bound(bound.lower(score, error), std::sqrt(square),
                                             bound.upper(score, error)));
    }
  }
  return worst;
}

TEST(FloatBound, HoldsFromUnderflowToOverflow) {
  for (const int cols : {1, 3, 32, 700}) {
    for (const double octaves : {0.0, 10.0, 100.0}) {
      const Table rows = ragged(40, cols, octaves, 8, 1);
      Table near = rows;
      for (double& value : near.values) value *= 1 + 0x1p-23;
      for (const bool rounded : {false, true}) {
        EXPECT_LE(float_share(rows, ragged(20, cols, octaves, 8, 2), rounded), 1) << cols;
        EXPECT_LE(float_share(rows, near, rounded), 1) << cols;
      }
    }
  }
}

TEST(FloatBound, IsNearlyReachedWhenEveryAdditionRoundsTheSameWay) {
  for (const double nudge : {-0x1p-20, 0x1p-20}) {
    Table row = filled(1, 1000, 0x1p-12 * (1 + nudge));  // squares of half an ulp of the sum
    row.at(0, 0) = 1;
    const double share = float_share(row, Table(1, 1000), false);
    EXPECT_LE(share, 1);
    EXPECT_GT(share, 0.5);
  }
}

TEST(FloatBound, IsNearlyReachedWhenARowAndACenterRoundApart) {
  const double share = float_share({{1 + 0x1p-24 - 0x1p-40}}, {{1 + 0x1p-24 + 0x1p-40}}, true);
  EXPECT_LE(share, 1);
  EXPECT_GT(share, 0.5);
}

// The worst case: the row's center moves straight away from it, and the other straight toward it.
TEST(HamerlyBound, HoldsALabelUntilJustBeforeItCouldChange) {
  const FloatBound screen(1, false);
  const float error = screen.row_error(0);
  for (const float earlier_drift : {0.0F, 0.3F, 1000.0F}) {
    double own = -1;
    double other = 3;
    const float bound =
        hamerly_bound(screen.lower(9, error) - screen.upper(1, error), earlier_drift);
    for (float drift = earlier_drift; label_holds(bound, drift);) {
      ASSERT_LT(own * own, other * other);
      own -= 0x1p-6;
      other -= 0x1p-6;
      const float move = move_length(0x1p-12, 1);
      drift = advance_drift(drift, move, move);
    }
    EXPECT_LT(other + own, 0.1);
  }
}

// Likewise: the row's center moves straight away from the row, and the group straight toward it.
TEST(GroupBound, RulesAGroupOutUntilJustBeforeItCouldWin) {
  for (const float earlier : {0.0F, 0.3F, 37.7F}) {
    for (const double step : {0x1p-6, 0x1p-14}) {
      double nearest = 1;
      double group = 3.0019;  // just below a float16
      const __half lower_bound = stored_lower_bound(static_cast<float>(group), earlier);
      const float stored = stored_upper_bound(1, earlier);
      for (float total = earlier; group_is_filtered(current_lower_bound(lower_bound, total),
                                                    current_upper_bound(stored, total));) {
        ASSERT_LT(nearest, group);
        nearest += step;
        group -= step;
        total = advance_drift(total, move_length(step * step, 1), 0);
      }
      EXPECT_LT(group - nearest, 0.6) << earlier << ' ' << step;
    }
  }
}

TEST(GroupBound, SurvivesCancellationAndOverflow) {
  EXPECT_GE(current_upper_bound(stored_upper_bound(1e-3F, 1e6F), 1e6F), 1e-3F);
  EXPECT_LE(current_lower_bound(stored_lower_bound(1e9F, 0), 0), 1e9F);
  EXPECT_FALSE(
      group_is_filtered(current_lower_bound(stored_lower_bound(5, INFINITY), INFINITY), 1));
  EXPECT_FALSE(
      group_is_filtered(5, current_upper_bound(stored_upper_bound(1, INFINITY), INFINITY)));
}

TEST(GroupBound, TrialsThatFailGrowRareAndOneThatPaysGoesOn) {
  const auto passes_in_use = [](unsigned met) {
    FilterPayoff payoff;
    std::vector<int> passes;
    for (int pass = 0; pass < 25; ++pass) {
      payoff.start_pass();
      if (!payoff.in_use()) continue;
      passes.push_back(pass);
      payoff.met = met;
      payoff.offered = 100;
    }
    return passes;
  };
  EXPECT_EQ(passes_in_use(90), (std::vector{1, 2, 5, 6, 11, 12, 21, 22}));
  EXPECT_EQ(passes_in_use(80).size(), 24U);
}

constexpr int tile_rows = 2 * warp_tile;

/// The screen's own pipeline, writing out its scores of up to 128 rows against 64 centers.
__global__ void write_scores(HalfScreen screen, HalfTile plan, HalfLayout layout, Shape shape,
                             const std::int32_t* rows, int count, float* out) {
  HalfPipeline<32> pipeline(screen, plan, layout, CenterSchedule(plan, shape), {rows, count});
  const int first_row = warp_rank() * warp_tile;
  const auto row_of = [&](int i) { return first_row + 8 * i + lane_rank() / 4; };
  __shared__ RowTerms terms[tile_rows];
  for (int row = thread_rank(); row < count; row += block_size())
    terms[row] = screen.rows.terms[row];
  HalfScores scores = {};
  for (int slab = 0; slab < layout.slabs; ++slab) {
    pipeline.advance();
    pipeline.prefetch();
    if (first_row >= count) continue;
    if (slab == 0) start_scores(pipeline.terms(), terms + first_row, scores);
    pipeline.multiply(slab, scores);
  }
  for (int i = 0; i < rows_per_lane; ++i) {
    for (int position = 0; position < 16; ++position) {
      const int label = position / 2 * 8 + lane_rank() % 4 * 2 + position % 2;
      out[row_of(i) * warp_tile + label] = scores[i / 2][position / 2][i % 2 * 2 + position % 2];
    }
  }
}

/// The same scores, each summed by one thread. Grid: rows, a thread for each center.
__global__ void write_pair_scores(HalfScreen screen, float* out) {
  out[blockIdx.x * warp_tile + threadIdx.x] = score_pair(screen, blockIdx.x, threadIdx.x);
}

struct HalfScoring {
  HalfBound bound;
  std::vector<RowTerms> rows;
  std::vector<CenterTerms> centers;
  std::vector<float> scores;
  std::vector<float> pair_scores;
};

HalfScoring score_in_float16(const Table& rows, const Table& centers) {
  const auto cols = static_cast<int>(rows.cols);
  const auto count = static_cast<int>(rows.rows);
  const int pitch = round_up(cols, half_center_multiple);
  const Shape shape{static_cast<std::int32_t>(centers.rows), 0, 0, 0};
  std::vector<std::int32_t> list(count);
  std::iota(list.begin(), list.end(), 0);

  const DeviceArray row_values(rows.values);
  const DeviceArray center_values(centers.values);
  const DeviceArray shapes(std::vector{shape});
  const DeviceArray listed(list);
  const DeviceArray<__half> half_rows(rows.rows * pitch);
  const DeviceArray half_centers(std::vector<__half>(std::size_t{warp_tile} * pitch));
  const DeviceArray<float> float_centers(std::size_t{warp_tile} * cols);
  const DeviceArray<RowTerms> row_terms(count);
  const DeviceArray<CenterTerms> center_terms(warp_tile);
  const DeviceArray<float> scores(std::size_t{tile_rows} * warp_tile);
  const DeviceArray<float> pair_scores(rows.rows * warp_tile);

  const HalfScreen screen{{{}, HalfBound(pitch), half_rows.data(), pitch, row_terms.data()},
                          half_centers.data(),
                          pitch,
                          center_terms.data()};
  const HalfTile plan{2, 1, 32, false};
  const HalfLayout layout(plan, cols);
  test::require_success(launch(copy_rows, 1, block_threads, 0, nullptr,
                               rows_of(MatrixView(row_values.data(), count, cols)), screen.rows));
  test::require_success(launch(copy_centers, shape.k, warp_lanes, 0, nullptr,
                               Models{1, shapes.data(), nullptr, center_values.data()}, cols,
                               FloatScreen{{}, {}, float_centers.data()}, screen));
  test::require_success(launch(write_scores, 1, plan.threads(), layout.bytes, nullptr, screen, plan,
                               layout, shape, listed.data(), count, scores.data()));
  test::require_success(
      launch(write_pair_scores, count, warp_tile, 0, nullptr, screen, pair_scores.data()));
  return {screen.rows.bound, row_terms.to_host(), center_terms.to_host(), scores.to_host(),
          pair_scores.to_host()};
}

/// The largest share of its bound that the float16 score of any pair uses, whatever label its last
/// bits carry. Also checks the distances that follow from the score.
double half_share(const Table& rows, const Table& centers) {
  const HalfScoring scored = score_in_float16(rows, centers);
  double worst = 0;
  for (int row = 0; row < rows.rows; ++row) {
    if (std::isinf(scored.rows[row].error)) continue;
    for (int label = 0; label < centers.rows; ++label) {
      long double truth = 0;
      long double square = 0;
      for (int col = 0; col < rows.cols; ++col) {
        const long double x = rows.at(row, col);
        const long double c = centers.at(label, col);
        truth += c * (c / 2 - x);
        square += (x - c) * (x - c);
      }
      const auto bits = cast_bits<unsigned>(scored.scores[row * warp_tile + label]);
      constexpr unsigned marks = (1U << HalfBound::label_bits) - 1;
      for (const float score : {scored.pair_scores[row * warp_tile + label],
                                cast_bits<float>(bits | marks), cast_bits<float>(bits & ~marks)}) {
        const float cutoff = scored.bound.cutoff(score, scored.rows[row], scored.centers[label]);
        worst = std::max(worst, share_of_bound(score - absolute_margin, truth, cutoff));
        const bool between = HalfBound::lower(score, scored.rows[row]) <= std::sqrt(square) &&
                             HalfBound::upper(cutoff, scored.rows[row]) >= std::sqrt(square);
        if (!between) ADD_FAILURE() << "distance of row " << row << " to center " << label;
      }
    }
  }
  return worst;
}

class HalfBoundTest : public test::DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    if (describe_card(0).compute_capability < 80) GTEST_SKIP() << "no float16 screen";
  }
};

TEST_F(HalfBoundTest, HoldsFromUnderflowToOverflow) {
  for (const int cols : {1, 17, 150}) {
    for (const double octaves : {0.0, 20.0, 90.0}) {
      const Table rows = ragged(40, cols, octaves, octaves / 4, 1);
      EXPECT_LE(half_share(rows, ragged(30, cols, octaves, octaves / 4, 2)), 1) << cols;
      EXPECT_LE(half_share(rows, rows), 1) << cols;
    }
  }
}

TEST_F(HalfBoundTest, IsNearlyReachedWhenEveryValueRoundsTheSameWay) {
  for (const double nudge : {-0x1p-20, 0x1p-20}) {
    const Table rounded = filled(1, 64, 1 + 0x1p-11 + nudge);  // half an ulp from either neighbor
    for (const Table& center : {rounded, filled(1, 64, 1)}) {
      const double share = half_share(rounded, center);
      EXPECT_LE(share, 1);
      EXPECT_GT(share, 0.5);
    }
  }
}

// These values are exact, so only the accumulator errs. A card's errs by less than its allowance.
TEST_F(HalfBoundTest, CoversTheAccumulatorOverLongRows) {
  const double share = half_share(filled(1, 4096, 0.125), filled(1, 4096, -8));
  EXPECT_LE(share, 1);
  if (!test::is_emulated()) return;
  EXPECT_GT(share, 0.5);
}

}  // namespace
}  // namespace warpmeans::cuda
