// Seeded random calls, each on one target and on the reference. docs/testing.md has the settings.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>
#include <string>
#include <utility>

#include "tests/contract/harness.hpp"

namespace warpmeans::test {
namespace {

/// What a rank or a lone process passes to a function.
struct Arguments {
  AnyMatrix points;
  Weights weights;
  MatrixView<std::int32_t> labels;
  Device device;
  std::size_t memory_limit;
};

struct RandomCall {
  std::string function;
  std::function<Outcome(const Arguments&)> run;
};

/// Draws a function and its options for one case.
class Drawing {
 public:
  Drawing(const Case& input, const Table& stored)
      : input_(input), stored_(stored), random_(input.seed + 5000) {}

  RandomCall call() {
    switch (random_.below(11)) {
      case 0: return seeding();
      case 1:
      case 2: return apply();
      case 3:
      case 4: return sweep();
      case 5: return scorable() ? silhouettes() : apply();
      case 6: return input_.rows >= 4 && one_in(3) ? scores() : fit();
      case 7: return minibatch();
      default: return fit();
    }
  }

 private:
  bool one_in(int chances) { return random_.below(chances) == 0; }
  std::int32_t from_one_to(std::int64_t most) {
    return static_cast<std::int32_t>(1 + random_.below(most));
  }
  [[nodiscard]] double terms() const {
    return static_cast<double>(input_.rows) * input_.cols * input_.k;
  }
  /// Where squares are subnormal, the reference's own silhouettes miss the tolerance.
  [[nodiscard]] bool scorable() const {
    const bool underflows = input_.shape == Shape::subnormal && input_.type == ElementType::float64;
    return !underflows && input_.rows >= 4 && input_.rows <= std::min(100 * input_.k, 1500);
  }
  /// Refining and judging take hundreds of passes.
  bool searches() { return one_in(2) && terms() * input_.k < 2e4; }

  template <class Options>
  static Options completed(Options options, const Arguments& arguments) {
    options.memory_limit = arguments.memory_limit;
    if constexpr (requires { options.weights; }) options.weights = arguments.weights;
    return options;
  }

  template <class Options>
  Options lloyd_options() {
    Options options;
    options.seed = input_.seed;
    options.metric = input_.metric;
    options.init = one_in(2) ? Init::kmeans_plusplus : Init::random_rows;
    options.n_init = one_in(4) ? from_one_to(3) : 1;
    options.tol = one_in(2) ? 0 : 1 / random_.up_to(1e6);
    options.refine = searches();
    options.max_iter = options.refine ? 100 : input_.max_iter;
    return options;
  }

  RandomCall seeding() {
    const SeedOptions options{
        .k = input_.k, .seed = input_.seed, .trials = from_one_to(12), .metric = input_.metric};
    return {"kmeans_plusplus", [=](const Arguments& given) {
              return run_seeding(given.points, completed(options, given), given.device);
            }};
  }

  RandomCall fit() {
    auto options = lloyd_options<FitOptions>();
    options.k = input_.k;
    const Table start = one_in(3) ? awkward_centers(stored_, input_.k, input_.seed) : Table(0, 1);
    return {"fit", [=](const Arguments& given) {
              FitOptions own = completed(options, given);
              if (start.rows > 0) own.centers = start.view();
              return run_fit(given.points, own, given.device);
            }};
  }

  RandomCall minibatch() {
    MiniBatchOptions options{.k = input_.k, .seed = input_.seed, .metric = input_.metric};
    options.init = one_in(2) ? Init::kmeans_plusplus : Init::random_rows;
    options.n_init = one_in(4) ? 2 : 1;
    options.init_size = one_in(2) ? 0 : from_one_to(input_.rows);
    options.batch_size = one_in(8) ? 0 : 1 + input_.rows / from_one_to(6);
    options.max_iter = from_one_to(3);
    options.tol = one_in(2) ? 0 : 1 / random_.up_to(1e3);
    options.reassignment_ratio = one_in(4) ? 0 : random_.uniform();
    return {"minibatch_fit and partial_fit", [=](const Arguments& given) {
              return run_minibatch(given.points, completed(options, given), given.device);
            }};
  }

  RandomCall sweep() {
    auto options = lloyd_options<SweepOptions>();
    for (int left = from_one_to(4); left > 0; --left) options.ks.push_back(from_one_to(input_.k));
    options.strength = searches() && one_in(4);
    if (input_.rows > 200 || one_in(2) || !scorable()) options.silhouette = SilhouetteMode::none;
    return {"sweep", [=](const Arguments& given) {
              return run_sweep(given.points, completed(options, given), given.device);
            }};
  }

  RandomCall apply() {
    const PredictOptions options{.metric = input_.metric};
    const Table centers = awkward_centers(stored_, input_.k, input_.seed);
    return {"predict, transform and inertia", [=](const Arguments& given) {
              return run_apply(given.points, centers.view(), completed(options, given),
                               given.device);
            }};
  }

  RandomCall silhouettes() {
    const SilhouetteOptions options{.sample_size = one_in(2) ? 0 : from_one_to(input_.rows),
                                    .seed = input_.seed,
                                    .per_row = true,
                                    .metric = one_in(5) ? Metric::manhattan : input_.metric};
    return {"silhouettes", [=](const Arguments& given) {
              return run_silhouettes(given.points, given.labels, completed(options, given),
                                     given.device);
            }};
  }

  RandomCall scores() {
    const ScoreOptions options{.metric = input_.metric};
    return {"scores", [=](const Arguments& given) {
              return run_scores(given.points, given.labels, completed(options, given),
                                given.device);
            }};
  }

  const Case& input_;
  const Table& stored_;
  Random random_;
};

/// One case, and the ways to run its call.
class RandomTrial {
 public:
  RandomTrial(std::uint64_t seed, const Effort& effort) : input(random_case(seed, effort)) {
    // Centers are built from the values as stored, so that ties survive the element type.
    Call on_host({"", Device::reference, nullptr});
    const Table stored = table_of(on_host.place(table_, input.type));
    call = Drawing(input, stored).call();
    labels_.values = planted_labels(
        input.rows, std::max<std::int64_t>(2, std::min<std::int64_t>(input.k, input.rows - 1)));
    Random random(seed + 7000);
    has_nan = random.below(30) == 0 && input.type <= ElementType::float64;
    if (has_nan) table_.values[random.below(std::ssize(table_.values))] = std::nan("");
  }

  /// For data that is refused, the outcome is the place of the fault. A limit that is too low is
  /// raised, which leads to the tightest ones that work.
  Outcome run(const std::vector<Rank>& ranks, int threads = 0, std::size_t memory_limit = 0) {
    try {
      return run_on(ranks, [&](Call& place) {
        const ElementType type = input.seed % 2 == 0 ? ElementType::float64 : ElementType::float32;
        return call.run({place.place(table_, input.type, input.layout),
                         place.place_weights(weights_, type, input.layout), place.place(labels_),
                         place.device.with_threads(threads), memory_limit});
      });
    } catch (const InvalidData& error) {
      refused = true;
      Outcome outcome;
      outcome.add("fault", {static_cast<double>(error.row()), static_cast<double>(error.column())});
      return outcome;
    } catch (const OutOfMemory& error) {
      if (memory_limit == 0 || error.bytes() <= memory_limit) throw;
      return run(ranks, threads, std::max(error.bytes(), memory_limit + memory_limit / 2));
    }
  }

  const Case input;
  RandomCall call;
  bool has_nan = false;
  bool refused = false;

 private:
  Table table_ = points_for(input);
  const Table weights_ = weights_for(input);
  Matrix<std::int32_t> labels_{input.rows, 1};
};

class RandomCases : public testing::TestWithParam<std::size_t> {
 protected:
  void SetUp() override { skip_if_absent(family); }

  /// Mostly one with all rows at hand. Otherwise the shares are uneven, or empty, and some stream.
  std::vector<Rank> draw_ranks(Random& random) const {
    const Target& target = family.targets[random.below(std::ssize(family.targets))];
    std::vector<Rank> ranks(random.below(6) == 0 ? 2 + random.below(3) : 1, {target, {}});
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      Shard& shard = ranks[i].shard;
      if (i > 0) shard.from = ranks[i - 1].shard.to;
      const double share = random.below(5) == 0 ? 0 : random.uniform();
      if (i + 1 < ranks.size()) shard.to = shard.from + (1 - shard.from) * share;
      if (random.below(6) == 0) shard.chunks = static_cast<int>(random.up_to(8));
    }
    return ranks;
  }

  void check(std::uint64_t seed) {
    RandomTrial trial(seed, family.effort);
    Random random(seed + 6000);
    std::vector<Rank> ranks = draw_ranks(random);
    // The few cases that are large enough for Yinyang groups need all rows on the newest card.
    if (trial.input.k >= 256 && trial.input.rows > 3000) ranks = {{family.targets.front(), {}}};
    const int threads = static_cast<int>(random.up_to(10));
    const auto limit = static_cast<std::size_t>(random.below(3) == 0 ? 1e4 * random.up_to(300) : 0);
    const char* way = ranks.size() > 1            ? "on ranks"
                      : ranks[0].shard.chunks > 0 ? "streamed"
                                                  : "whole";
    SCOPED_TRACE(testing::Message()
                 << trial.input << "; " << trial.call.function << ", " << way << ", "
                 << ranks[0].target.name << ", " << threads << " threads, limit " << limit);
    try {
      const Outcome expected = trial.run({{{"", Device::reference, nullptr}, {}}});
      EXPECT_TRUE(trial.run(ranks, threads, limit).matches(expected));
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
    EXPECT_TRUE(trial.refused || !trial.has_nan);
    ++tally[trial.refused ? "refused" : trial.call.function];
    ++tally[way];
  }

  const Family& family = families()[GetParam()];
  std::map<std::string, std::int64_t> tally;
};

TEST_P(RandomCases, EqualTheReference) {
  const std::int64_t first = setting("WARPMEANS_FIRST_SEED", 0);
  const std::int64_t count = setting("WARPMEANS_RANDOM_CASES", family.effort.random_cases);
  for (std::int64_t seed = first; seed < first + count; ++seed) check(seed);
  EXPECT_LE(tally["refused"], 2 + count / 20);
  for (const auto& [function, cases] : tally) std::cout << cases << " x " << function << '\n';
}

INSTANTIATE_TEST_SUITE_P(, RandomCases, testing::Range(std::size_t{0}, families().size()),
                         [](const auto& index) { return families()[index.param].name; });

}  // namespace
}  // namespace warpmeans::test
