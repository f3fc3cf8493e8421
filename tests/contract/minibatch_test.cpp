// Mini-batch fits have the reference's bits on every backend, and are good guests.
#include <algorithm>

#include "algorithms/refine/coreset.hpp"
#include "tests/contract/harness.hpp"
#include "tests/support/counting_allocator.hpp"

namespace warpmeans::test {
namespace {

class MiniBatch : public testing::TestWithParam<std::size_t> {
 protected:
  void SetUp() override { skip_if_absent(family); }

  static MiniBatchOptions brief(const Case& input) {
    return {.k = input.k,
            .seed = input.seed,
            .init = Init::random_rows,
            .init_size = 2 * std::int64_t{input.k},
            .batch_size = input.rows / 3,
            .max_iter = 2,
            .reassignment_ratio = 0.9,
            .metric = input.metric};
  }

  Outcome small_fit(Call& call, const ProgressCallback& progress, std::size_t limit = 0) const {
    MiniBatchOptions options = brief(small);
    options.progress = progress;
    options.memory_limit = limit;
    return run_minibatch(call.place(points_for(small), small.type), options, call.device);
  }

  const Family& family = families()[GetParam()];
  const Case small{"", Shape::blobs, 90, 6, 4};
};

TEST_P(MiniBatch, EqualsTheReference) {
  using enum ElementType;
  // The threads get work only from batches of some size.
  const auto many =
      static_cast<std::int64_t>(std::clamp(family.effort.terms / 1000, 150.0, 6000.0));
  const std::vector<Case> inputs{
      {"wide", Shape::noise, many, 50, 12},
      {"bytes", Shape::lattice, 121, 7, 5, uint8, Layout::column_major, Weighting::counts},
      {"halves", Shape::blobs, 100, 9, 4, float16, Layout::padded, {}, Metric::cosine},
      {"few", Shape::duplicates, 80, 3, 9, bfloat16, Layout::dense, Weighting::zeros_and_equal},
      {"far", Shape::sentinels, 110, 5, 6, float64, Layout::reversed, Weighting::zeros_and_wide},
  };
  for (std::uint64_t split = 0; const Case& input : inputs) {
    SCOPED_TRACE(input.name);
    expect_equal_to_reference(
        family,
        [&](Call& call) {
          MiniBatchOptions options = brief(input);
          options.weights = call.place_weights(weights_for(input));
          return run_minibatch(call.place(points_for(input), input.type, input.layout), options,
                               call.device);
        },
        split++);
  }
}

TEST_P(MiniBatch, AStateGoesOnAlikeOnAnyDevice) {
  const Table points = points_for(small);
  MiniBatchState begun;
  partial_fit(begun, points.view(), {.k = 4, .n_init = 2, .init_size = 40}, Device::reference());
  expect_equal_to_reference(
      family,
      [&](Call& call) {
        MiniBatchState state = begun;
        const auto fit = detail::partial_fit<double>(state, call.place(points), {}, call.device);
        Outcome outcome;
        outcome.add("centers", fit.centers);
        outcome.add_by_row("labels", fit.labels);
        outcome.add("inertia", {fit.inertia});
        add_state(outcome, state);
        return outcome;
      },
      2);
}

TEST_P(MiniBatch, FarRowsAndNewGroupsGetTheSameCenters) {
  Table points = gaussian(200, 3);
  for (const int row : {17, 140}) points.at(row, row % 3) = 9.0 * row;
  const Table later = blobs(Table{{-50, 0, 0}, {0, -70, 0}}, 60, 1);
  expect_equal_to_reference(
      family,
      [&](Call& call) {
        const MiniBatchOptions options{
            .k = 5, .init = Init::random_rows, .batch_size = 50, .max_iter = 1};
        auto fit = detail::minibatch_fit<double>(call.place(points), options, call.device);
        EXPECT_LT(fit.inertia, 600);
        detail::partial_fit<double>(fit.state, call.place(later), options, call.device);
        Outcome outcome;
        outcome.add("centers", fit.centers);
        outcome.add_by_row("labels", fit.labels);
        add_state(outcome, fit.state);
        return outcome;
      },
      1);
}

TEST_P(MiniBatch, ACoresetHasTheSameRowsAndWeights) {
  // A small cluster, and a far row that has no center.
  Table points = gaussian(900, 2);
  for (int row = 0; row < 900; row += 90) points.at(row, 0) += 100;
  points.at(555, 1) = -300;
  for (std::uint64_t split = 0; split < 3; ++split) {
    expect_equal_to_reference(
        family,
        [&](Call& call) {
          return core::together(call.device, [&] {
            core::Dataset data(call.place(points), FitOptions{}, call.device, {});
            const auto rough = core::descend(data, {{0, 0, 100, 0}}, {0, 1});
            const core::Sample coreset = core::draw_coreset(data, rough.front(), 1, 64);
            EXPECT_TRUE(std::ranges::binary_search(coreset.rows, 555));
            EXPECT_TRUE(std::ranges::binary_search(coreset.rows, 90));
            Outcome outcome;
            outcome.add("rows", std::vector<double>(coreset.rows.begin(), coreset.rows.end()));
            outcome.add("weights", coreset.weights);
            return outcome;
          });
        },
        split);
  }
}

TEST_P(MiniBatch, ReportsInOrderAndCancelsWithoutLeaks) {
  const Target& target = family.targets.back();
  std::vector<Stage> stages;
  int reports = 0;
  Call whole(target);
  small_fit(whole, [&](const Progress& progress) {
    EXPECT_LE(progress.done, progress.total);
    if (stages.empty() || stages.back() != progress.stage) stages.push_back(progress.stage);
    return ++reports > 0;
  });
  using enum Stage;
  EXPECT_EQ(stages,
            (std::vector{preparing, seeding, iterating, labeling, preparing, iterating, labeling}));

  for (const int allowed : {0, 2, 5, 9}) {
    Call call(target);
    const auto allocator = std::make_shared<CountingAllocator>(target.allocator);
    call.device = call.device.with_allocator(allocator);
    reports = 0;
    EXPECT_THROW(small_fit(call, [&](const Progress&) { return ++reports <= allowed; }), Canceled);
    EXPECT_EQ(allocator->live_bytes, 0U);
  }
}

TEST_P(MiniBatch, AMemoryLimitIsKeptAndChangesNoResult) {
  const Target& target = family.targets.back();
  const Outcome expected = on_reference([&](Call& call) { return small_fit(call, {}); });
  const std::size_t results = 2 * (small.rows + std::int64_t{small.k} * small.cols) * sizeof(float);
  int limits_met = 0;
  for (std::size_t limit = 1 << 20;; ++limits_met) {
    SCOPED_TRACE(limit);
    Call call(target);
    const auto allocator = std::make_shared<CountingAllocator>(target.allocator);
    call.device = call.device.with_allocator(allocator);
    try {
      EXPECT_TRUE(small_fit(call, {}, limit).matches(expected));
    } catch (const OutOfMemory& error) {
      EXPECT_GT(error.bytes(), limit);
      break;
    }
    ASSERT_LE(allocator->peak_bytes, limit + results);
    limit = allocator->peak_bytes * 2 / 3;
  }
  EXPECT_GE(limits_met, 1);
}

INSTANTIATE_TEST_SUITE_P(, MiniBatch, testing::Range(std::size_t{0}, families().size()),
                         [](const auto& index) { return families()[index.param].name; });

}  // namespace
}  // namespace warpmeans::test
