// A plan changes no result, and each screen leaves little to the next.
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>
#include <utility>

#include "tests/cuda/job.hpp"
#include "warpmeans/fit.hpp"

namespace warpmeans::test {
namespace {

using cuda::Screen;
using cuda::Use;

class Plans : public DeviceTest {};
class Screens : public TensorCoreTest {};

TEST_F(Plans, NarrowOnesAgree) {
  Job{gaussian(700, 8).as<float>(), {1, 9, 4}}.expect_every_plan_equal(Screen::narrow);
}

TEST_F(Plans, WideOnesAgree) {
  Job{gaussian(150, 70).as<float>(), {37}}.expect_every_plan_equal(Screen::wide);
}

TEST_F(Plans, HalfOnesAgree) {
  Job{gaussian(280, 72).as<float>(), {66}, {0, 1}}.expect_every_plan_equal(Screen::half);
}

// More slabs than stages, and more centers than a tile, so that every stage is reused.
TEST_F(Plans, LongPipelinesAgree) {
  const Job job{gaussian(270, 200).as<float>(), {260}, {0, 1}};
  const LloydResult expected = job.on_reference();
  for (const cuda::HalfTile tile : {cuda::HalfTile{2, 4, 64, false}, {4, 1, 32, true}}) {
    EXPECT_TRUE(job.on_card({.half_tile = tile}) == expected) << tile.depth;
  }
}

TEST_F(Plans, EveryNarrowWidthAgrees) {
  for (const int cols : {3, 4, 7, 12, 16, 21, 24, 31, 32}) {
    const Job job{gaussian(300, cols).as<float>(), {5}, {0, 2}};
    EXPECT_EQ(job.tally({.screen = Screen::narrow}).half_rows, 0U) << cols;
  }
}

TEST_F(Plans, BoundsSpareMostRowsOfALongFit) {
  const Job job{gaussian(1000, 2).as<float>(), {6}, {0, 100}};
  const cuda::Tally all = job.tally({.row_bounds = false});
  EXPECT_GE(all.float_rows, 15U * 1000);
  EXPECT_LT(job.tally({}).float_rows, all.float_rows / 2);
}

// Rows of more than one slab, trials that fill no whole subwarp, and steps enough for a graph.
TEST_F(Plans, SeedsAgreeForAnyNumberOfTrials) {
  const Matrix<float> points = gaussian(90, 131).as<float>();
  for (const auto& [k, trials] : {std::pair{85, 3}, std::pair{6, 11}}) {
    const SeedOptions options{.k = k, .trials = trials};
    EXPECT_EQ(kmeans_plusplus(points.view(), options, Device::cuda()),
              kmeans_plusplus(points.view(), options, Device::reference()));
  }
}

TEST_F(Plans, SumsOfFloatsAgreeFromSubnormalToHuge) {
  Table points = gaussian(200, 7);
  Random random(1);
  for (int row = 0; row < points.rows; ++row) {
    for (int col = 0; col < points.cols; ++col) {
      points.at(row, col) *= std::exp2(40 * col - 145 + 12 * random.uniform());
    }
  }
  const Job job{points.as<float>(), {3}};
  for (const int cells : {0, 4096}) {
    EXPECT_TRUE(job.on_card({.table_cells = cells}) == job.on_reference()) << cells;
  }
}

TEST_F(Plans, APassCanBeCanceledBetweenItsParts) {
  const Job job{gaussian(300, 4).as<float>(), {5}};
  // The first report comes before any pass.
  const auto cancel = [first = true](const Progress&) mutable {
    return std::exchange(first, false);
  };
  core::Dataset data(job.points.view(), FitOptions{.progress = cancel}, Device::cuda(), {},
                     with_plan({.terms_per_launch = 2000}));
  std::this_thread::sleep_for(std::chrono::milliseconds(60));  // until a poll is due
  EXPECT_THROW(core::Batch(data, core::Centers(20, 1.0)).finish(), Canceled);
}

TEST_F(Screens, Float16DecidesNearlyAllOrdinaryRows) {
  Table points = gaussian(600, 64);
  for (double& value : points.values) value += 1000;
  for (const Screen screen : {Screen::half, Screen::packed}) {
    const cuda::Tally tally = Job{points.as<float>(), {40}}.tally({.screen = screen});
    EXPECT_GE(tally.half_rows, 600U);
    EXPECT_GT(tally.distances + tally.float_rows, 0U);
    EXPECT_LT(tally.distances, tally.half_rows / 10);
    EXPECT_LT(tally.float_rows, tally.half_rows / 50);
  }
}

TEST_F(Screens, ASentinelCostsTheOtherRowsNothing) {
  Table points = gaussian(600, 40);
  for (const int row : {3, 100, 200}) points.at(row, 7) = 1e30;
  for (const Screen screen : {Screen::half, Screen::packed}) {
    const cuda::Tally tally = Job{points.as<float>(), {20}}.tally({.screen = screen});
    EXPECT_GE(tally.float_rows, 3U);
    EXPECT_LT(tally.float_rows, tally.half_rows / 50);
    EXPECT_LT(tally.distances, tally.half_rows / 10);
  }
}

TEST_F(Screens, TightClustersFarApartStepDownToFloat32) {
  Table centers(2, 40);
  centers.at(0, 0) = 1e4;
  const Job job{blobs(centers, 600, 0.01).as<float>(), {20}};
  for (const Screen screen : {Screen::half, Screen::packed}) {
    const cuda::Tally tally = job.tally({.screen = screen});
    EXPECT_GE(tally.float_rows, 300U);
    EXPECT_LT(tally.distances, tally.float_rows / 10);
  }
}

// Centers 0 and 1 fall to one lane, 0 and 2 to one quad, and 0 and 70 to different center tiles.
TEST_F(Screens, TwoTiedCentersAreConfirmedAsAPairWhereverTheyLie) {
  for (const int twin : {1, 2, 70}) {
    Table points = gaussian(80, 40);
    for (int col = 0; col < points.cols; ++col) points.at(twin, col) = points.at(0, col);
    const cuda::Tally tally = Job{points.as<float>(), {72}, {0, 1}}.tally({.screen = Screen::half});
    EXPECT_GE(tally.distances, 4U) << twin;
    EXPECT_EQ(tally.float_rows, 0U) << twin;
  }
}

// Three in ten rows lie on a center that has a twin.
TEST_F(Screens, ManyPairsAmongManyCentersStillAvoidTheFloat32Screen) {
  Table points = gaussian(300, 40);
  std::copy_n(points.values.begin(), 45 * points.cols, points.values.begin() + 128 * points.cols);
  const cuda::Tally tally = Job{points.as<float>(), {256}, {0, 1}}.tally({});
  EXPECT_GE(tally.distances, 2U * 90);
  EXPECT_LT(tally.float_rows, 20U);
}

// Small clusters settle one by one, while the last few moves are long enough to break most bounds.
TEST_F(Screens, RowsSkipTheCentersThatDidNotMove) {
  const Job job{gaussian(1500, 12).as<float>(), {384}, {0, 100}};
  const cuda::HalfTile tile{4, 1, 32, true};
  const cuda::Tally all = job.tally({.half_tile = tile, .moved_lists = Use::never});
  EXPECT_EQ(all.half_centers, all.half_rows * 384);
  EXPECT_LT(job.tally({.half_tile = tile, .moved_lists = Use::always}).half_centers,
            all.half_centers * 4 / 5);
}

TEST_F(Screens, MovedListsServeSeveralModelsThroughTiesRefillsAndSentinels) {
  Table points = gaussian(1300, 20);
  for (double& value : points.values) value = std::round(value);
  for (int col = 0; col < points.cols; ++col) points.at(1, col) = points.at(0, col);
  for (const int row : {5, 900}) points.at(row, 3) = 1e30;
  const Job job{points.as<float>(), {650, 690}, {0, 100}};
  const auto center_tiles = divide_up(job.ks[0], cuda::warp_tile);
  ASSERT_EQ(center_tiles, divide_up(job.ks[1], cuda::warp_tile));
  for (const cuda::HalfTile tile : {cuda::HalfTile{4, 1, 32, true}, {2, 4, 64, false}}) {
    const cuda::Tally tally =
        job.tally({.half_tile = tile, .moved_lists = Use::always, .yinyang = Use::never});
    EXPECT_LT(tally.half_centers, tally.half_rows * center_tiles * cuda::warp_tile) << tile.depth;
  }
}

TEST_F(Screens, AMemoryLimitDropsTheFloat16Copy) {
  Job job{gaussian(1000, 256).as<float>(), {4}, {0, 1}};
  const std::size_t input = job.points.values.size() * sizeof(float);
  job.memory_limit = input + input / 2;
  EXPECT_EQ(job.tally({}).half_rows, 0U);
  job.memory_limit = 2 * input;
  EXPECT_GT(job.tally({}).half_rows, 0U);
}

}  // namespace
}  // namespace warpmeans::test
