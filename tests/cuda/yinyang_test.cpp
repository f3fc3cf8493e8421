// Tiles of rows skip groups of centers where that is safe, and only there.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>
#include <set>
#include <vector>

#include "backends/cuda/assign/center_order.hpp"
#include "tests/cuda/job.hpp"

namespace warpmeans::test {
namespace {

using cuda::Screen;
using cuda::Use;

class Yinyang : public TensorCoreTest {};

/// Many centers share each blob, so its rows stay active.
Table far_blobs(int count, std::int64_t rows, int cols) {
  Table means = gaussian(count, cols, 1);
  for (double& value : means.values) value *= 3;
  return blobs(means, rows, 1);
}

TEST(CenterOrder, PutsNeighborsInOneGroup) {
  const Table centers = far_blobs(8, 8 * 16, 70);
  const Labels planted = planted_labels(centers.rows, 8);
  std::vector<std::int32_t> order = cuda::order_centers(centers.values, 70, 16);
  for (std::size_t first = 0; first < order.size(); first += 16) {
    std::set<std::int32_t> blobs_met;
    for (std::size_t i = first; i < first + 16; ++i) blobs_met.insert(planted[order[i]]);
    EXPECT_LE(blobs_met.size(), 2U) << first;
  }
  std::ranges::sort(order);
  for (int label = 0; label < std::ssize(order); ++label) EXPECT_EQ(order[label], label);
}

TEST_F(Yinyang, TheDefaultPlanSkipsMostTilesOfClusteredRows) {
  if (WARPMEANS_SANITIZED) GTEST_SKIP() << "the group filter needs many rows";
  const std::int64_t rows = std::int64_t{1100} * cuda::describe_card(0).multiprocessors;
  const Job job{far_blobs(8, rows, 16).as<float>(), {512}, {0, 8}};
  const cuda::Tally tally = job.tally({});
  // The first two passes meet every center, as there are no lower bounds before them.
  ASSERT_GT(tally.half_rows, 4U * rows);
  EXPECT_LT(tally.half_centers - 2 * rows * 512, (tally.half_rows - 2 * rows) * 512 / 2);
}

TEST_F(Yinyang, SortedRowsNeedFewCandidateScansEvenWhereNoTileDropsOut) {
  if (WARPMEANS_SANITIZED) GTEST_SKIP() << "the group filter needs many rows";
  const Job job{gaussian(2000, 32).as<float>(), {512}, {0, 3}};
  const LloydResult expected = job.on_reference();
  const cuda::HalfTile tile{2, 1, 32, true};
  const cuda::Tally plain = job.tally({.half_tile = tile, .yinyang = Use::never}, expected);
  const cuda::Tally sorted = job.tally({.half_tile = tile, .yinyang = Use::always}, expected);
  EXPECT_GT(sorted.half_centers, plain.half_centers * 9 / 10);
  EXPECT_LT(sorted.candidate_scans, plain.candidate_scans * 3 / 4);
}

/// Four groups along the first column, whose centers are made to jump.
///
///   group 0: 63 centers at -40, and a lone one at 0 with many rows
///   groups 1, 2 and 3: 64 centers each, at 15, 60 and 100
///
/// The other centers have two rows each. The lone center's rows rule out all groups but their own,
/// so any fault in the bounds leaves them with a wrong label after a jump.
class YinyangJumps : public TensorCoreTest {
 protected:
  static constexpr int k = 256;
  static constexpr int cols = 16;
  static constexpr int lone = 63;
  static constexpr int first_lone_row = 2 * k;
  static constexpr int lone_rows = 192;
  /// At -25.
  static constexpr int stray_row = first_lone_row + lone_rows;

  /// Copies of row 0. They make room for the rows that are left undecided: if those overflowed, the
  /// float32 screen would label all rows and hide a fault.
  static constexpr int idle_rows = 1200;

  void SetUp() override {
    TensorCoreTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    const Table noise = gaussian(k, cols);
    for (int row = 0; row < first_lone_row; ++row) {
      const int label = row % k;
      if (label == lone) continue;
      for (int col = 1; col < cols; ++col) points_.at(row, col) = noise.at(label, col);
      points_.at(row, 0) = std::array{-40, 15, 60, 100}[label / 64];
    }
    for (int i = 0; i < lone_rows; ++i) points_.at(first_lone_row + i, 1) = i % 2 == 0 ? 1 : -1;
    points_.at(stray_row, 0) = -25;
    for (int row = stray_row + 1; row < points_.rows; ++row) {
      for (int col = 0; col < cols; ++col) points_.at(row, col) = points_.at(0, col);
    }

    counts_.emplace(std::vector<cuda::Tally>(1));
    const cuda::Plan plan{
        .half_tile = {1, 2, 32, true}, .yinyang = Use::always, .tally = counts_->data()};
    data_.emplace(points_.view(), FitOptions{}, Device::cuda(), core::Demand{}, with_plan(plan));
    const core::Centers start(points_.values.begin(), points_.values.begin() + k * cols);
    model_ = data_->backend().place_models(data_->format(), {&start, 1});
    updater_ = model_->updater(points_.rows);
    assigner_ = data_->sole_block()->assigner(*model_, {updater_.get()});

    // Long moves in the last group break every row's own bound, but leave the other groups' lower
    // bounds.
    for (const int label : {200, 210}) {
      assigner_->assign();
      jump(label, label - 64, {label, label + k}, label + 1, 1);
    }
    const cuda::Tally before = counts_->to_host().front();
    assigner_->assign();
    const cuda::Tally after = counts_->to_host().front();
    ASSERT_LT(after.half_centers - before.half_centers,
              (after.half_rows - before.half_rows) * k / 2);
  }

  /// Puts a center on `row`, and deals its `former` rows out to `heirs` clusters from `first_heir`.
  void jump(int label, std::int64_t row, core::RowList former, int first_heir, int heirs) {
    std::vector<std::int32_t> clusters;
    for (int i = 0; i < std::ssize(former); ++i) clusters.push_back(first_heir + i % heirs);
    former.push_back(row);
    clusters.push_back(label);
    updater_->mark_refilled(0);
    assigner_->refill(0, former, clusters);
    updater_->update({0, 100});
  }

  /// Checks all labels, and returns that of the first lone row.
  int final_label() {
    assigner_->label(std::array{0});
    Labels labels(points_.rows);
    require_success(cudaMemcpy(labels.data(), assigner_->labeling(0).labels,
                               labels.size() * sizeof labels[0], cudaMemcpyDeviceToHost));
    const core::Centers centers = model_->centers(0);
    EXPECT_EQ(labels, nearest_labels(points_.view(), MatrixView(centers.data(), k, cols)));
    return labels[first_lone_row];
  }

 private:
  Table points_{stray_row + 1 + idle_rows, cols};
  std::optional<DeviceArray<cuda::Tally>> counts_;
  std::optional<core::Dataset> data_;
  std::unique_ptr<core::ModelSet> model_;
  std::unique_ptr<core::Updater> updater_;
  std::unique_ptr<core::Assigner> assigner_;
};

// This needs the group's drift, and a row's own bound that allows for the groups that it skipped.
TEST_F(YinyangJumps, ACenterThatComesFromAGroupThatWasRuledOutTakesItsRows) {
  jump(70, first_lone_row + 2, {70, 70 + k}, 71, 1);
  EXPECT_EQ(final_label(), 70);
}

// This needs the drift of the center that gave the upper bound.
TEST_F(YinyangJumps, RowsWhoseCenterLeavesFindAGroupThatWasRuledOut) {
  core::RowList former(lone_rows);
  std::iota(former.begin(), former.end(), first_lone_row);
  former.insert(former.end(), {lone, lone + k});
  jump(lone, stray_row, former, 212, 44);
  EXPECT_EQ(final_label() / 64, 1);
}

TEST_F(Yinyang, EveryShapeAgreesThroughTiesRefillsAndSentinels) {
  Table points = far_blobs(6, 800, 14);
  for (double& value : points.values) value = std::round(2 * value);
  for (int col = 0; col < points.cols; ++col) points.at(1, col) = points.at(0, col);
  points.at(5, 3) = 1e30;
  points.at(700, 3) = -1e30;
  const Job job{points.as<float>(), {400}, {0, 5}};
  const LloydResult expected = job.on_reference();
  for (const cuda::Plan& plan : std::vector<cuda::Plan>{
           {.half_tile = {2, 1, 32, true}, .yinyang = Use::always},
           {.half_tile = {1, 4, 64, true}, .yinyang = Use::always},
           {.half_tile = {1, 2, 32, false}, .yinyang = Use::always, .max_groups = 4},
           {.half_tile = {2, 2, 64, false}, .yinyang = Use::always, .terms_per_launch = 300'000}}) {
    const cuda::Tally tally = job.tally(plan, expected);
    EXPECT_LT(tally.half_centers, tally.half_rows * 448) << plan.half_tile.centers();
  }
}

TEST_F(Yinyang, ServeModelsOfDifferentSizes) {
  if (WARPMEANS_SANITIZED) GTEST_SKIP() << "the group filter needs many rows";
  const Job job{far_blobs(4, 1500, 16).as<float>(), {300, 200}, {0, 10}};
  const LloydResult expected = job.on_reference();
  const cuda::HalfTile tile{1, 2, 32, true};
  EXPECT_LT(job.tally({.half_tile = tile, .yinyang = Use::always}, expected).half_centers,
            job.tally({.half_tile = tile, .yinyang = Use::never}, expected).half_centers * 9 / 10);
}

}  // namespace
}  // namespace warpmeans::test
