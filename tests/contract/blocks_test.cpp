// The data layer's own promises: windows, carries, and blocks of rows that are on a card.
#include "algorithms/lloyd/lloyd.hpp"
#include "tests/contract/harness.hpp"

namespace warpmeans::test {
namespace {

class RowBlocks : public testing::TestWithParam<std::size_t> {
 protected:
  void SetUp() override { skip_if_absent(family); }

  /// Every fifth is 0.
  static Table uneven_weights(std::int64_t rows) {
    Table weights(rows, 1);
    for (std::int64_t row = 0; row < rows; ++row) {
      weights.at(row, 0) = static_cast<double>(row % 5) * (row < 100 ? 0.3 : 70);
    }
    return weights;
  }

  const Family& family = families()[GetParam()];
  const Table points = gaussian(240, 6);
  const Table weights = uneven_weights(points.rows);
};

TEST_P(RowBlocks, AModelOnItsOwnRowsAndColumnsEqualsAFitOfThose) {
  const std::vector<core::Window> windows{
      {{0, 90}, 0, 2}, {{0, 240}, 2, 4}, {{0, 240}, 2, 4}, {{130, 240}, 5, 1}};
  const StopRule rule{0, 4};
  for (const Metric metric : {Metric::euclidean, Metric::cosine}) {
    std::vector<core::Centers> starts;
    Outcome expected;
    for (const auto& [rows, first_col, cols] : windows) {
      const MatrixView own(&points.at(rows.begin, first_col), rows.size(), cols, {points.cols, 1});
      const Table start = gaussian(std::ssize(starts) + 2, cols, 1);
      const auto alone = fit(own,
                             {.centers = start.view(),
                              .max_iter = rule.max_iter,
                              .tol = rule.tol,
                              .metric = metric,
                              .weights = std::span(&weights.at(rows.begin, 0), rows.size())},
                             Device::reference());
      starts.push_back(start.values);
      expected.add("centers", alone.centers);
      expected.add("inertia", {alone.inertia});
    }
    const Operation together = [&](Call& call) {
      return core::together(call.device, [&] {
        core::Dataset data(call.place(points), FitOptions{.metric = metric}, call.device, {});
        data.weigh(call.place_weights(weights));
        Outcome outcome;
        for (const core::Solution& solution : core::descend(data, starts, windows, rule)) {
          outcome.add("centers", solution.centers);
          outcome.add("inertia", {solution.inertia});
        }
        return outcome;
      });
    };
    EXPECT_TRUE(on_reference(together).matches(expected));
    expect_equal_to_reference(family, together, static_cast<std::uint64_t>(metric));
  }
}

TEST_P(RowBlocks, ACarryChangesNoSum) {
  const auto step = [&](Call& call, bool carries) {
    core::Dataset data(call.place(points), FitOptions{}, call.device, {});
    data.weigh(call.place_weights(weights));
    const core::Centers start(points.values.begin(), points.values.begin() + 3 * points.cols);
    const auto model = data.backend().place_models(data.format(), {&start, 1});
    const auto updater = model->updater(data.rows());
    const auto assigner = data.sole_block()->assigner(*model, {updater.get()});
    for (int iteration = 0; iteration < 2; ++iteration) {
      assigner->assign();
      if (carries) updater->carry();
      updater->update({0, 10});
    }
    Outcome outcome;
    outcome.add("centers", model->centers(0));
    return outcome;
  };
  const Outcome expected = on_reference([&](Call& call) { return step(call, false); });
  for (const Target& target : family.targets) {
    EXPECT_TRUE(
        run_on({{target, {}}}, [&](Call& call) { return step(call, true); }).matches(expected));
  }
}

// A matrix of more than 2^31 - 1 rows is taken in blocks wherever it lives.
TEST_P(RowBlocks, AMatrixInBlocksGivesTheResultsOfOneBlock) {
  Matrix<std::int32_t> labels(points.rows, 1);
  labels.values = planted_labels(points.rows, 3);
  const auto run = [&](Call& call, int function, std::int64_t block_rows) {
    AnyMatrix matrix = call.place(points);
    matrix.chunk_rows = block_rows;
    const Weights placed = call.place_weights(weights);
    switch (function) {
      case 0: return run_fit(matrix, {.k = 3, .max_iter = 3, .weights = placed}, call.device);
      case 1: return run_seeding(matrix, {.k = 4, .weights = placed}, call.device);
      case 2:
        return run_minibatch(matrix, {.k = 3, .batch_size = 80, .max_iter = 1, .weights = placed},
                             call.device);
      case 3: return run_silhouettes(matrix, call.place(labels), {.per_row = true}, call.device);
      default:
        return run_sweep(matrix, {.k_max = 2, .max_iter = 2, .refine = false, .strength = false},
                         call.device);
    }
  };
  for (int function = 0; function < 5; ++function) {
    const Outcome expected = on_reference([&](Call& call) { return run(call, function, 0); });
    for (const Target& target : {family.targets.front(), family.targets.back()}) {
      const auto in_blocks = [&](Call& call) { return run(call, function, 100); };
      EXPECT_TRUE(run_on({{target, {}}}, in_blocks).matches(expected)) << function;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, RowBlocks, testing::Range(std::size_t{0}, families().size()),
                         [](const auto& index) { return families()[index.param].name; });

}  // namespace
}  // namespace warpmeans::test
