// Whatever interrupts a public function, the error is typed, nothing leaks and the next call works.
#include <new>
#include <thread>
#include <tuple>

#include "tests/contract/functions.hpp"
#include "tests/support/counting_allocator.hpp"
#include "tests/support/heap.hpp"

namespace warpmeans::test {
namespace {

class Interruption : public testing::TestWithParam<std::tuple<std::size_t, std::size_t>> {
 protected:
  void SetUp() override { skip_if_absent(family); }

  template <class Check>
  void on_targets(Check check) const {
    for (const auto& [target, shard] : ways_to_run(function, family)) {
      SCOPED_TRACE(target.name + ", chunks: " + std::to_string(shard.chunks));
      Call call(target, shard);
      const SmallInput input(call, family.effort);
      const auto allocator = std::make_shared<CountingAllocator>(target.allocator);
      const Device counted = call.device.with_allocator(allocator);
      const auto run = [&](const ProgressCallback& progress = {}) {
        allocator->requests = 0;
        return function.run(input, progress, counted);
      };
      const Outcome expected = run();
      check(run, expected, *allocator);
      EXPECT_TRUE(run().matches(expected));
      EXPECT_EQ(allocator->mismatched_releases, 0);
    }
  }

  const Family& family = families()[std::get<0>(GetParam())];
  const PublicFunction& function = public_functions()[std::get<1>(GetParam())];
};

TEST_P(Interruption, ByTheAllocator) {
  on_targets([&](const auto& run, const Outcome& expected, CountingAllocator& allocator) {
    for (const std::int64_t refused : occasions(allocator.requests, family.effort)) {
      SCOPED_TRACE(refused);
      allocator.refused_request = static_cast<int>(refused);
      try {
        // Some memory is optional.
        EXPECT_TRUE(run().matches(expected));
      } catch (const OutOfMemory& error) {
        EXPECT_GT(error.bytes(), 0U);
      }
      EXPECT_EQ(allocator.live_bytes, 0U);
    }
    allocator.refused_request = 0;
  });
}

TEST_P(Interruption, ByTheHeap) {
  if (WARPMEANS_SANITIZED) GTEST_SKIP() << "the sanitizer has its own operator new";
  on_targets([&](const auto& run, const Outcome& expected, CountingAllocator& allocator) {
    const auto run_refusing = [&](std::int64_t request) {
      heap::requests = 0;
      heap::refused_request = request;
      try {
        const Outcome outcome = run();
        const heap::Sparing sparing;
        EXPECT_TRUE(outcome.matches(expected));
      } catch (const std::bad_alloc&) {
        EXPECT_GE(heap::requests, request);
      } catch (const OutOfMemory& error) {
        EXPECT_GT(error.bytes(), 0U);
      }
      heap::refused_request = 0;
    };
    run_refusing(0);
    for (const std::int64_t refused : occasions(heap::requests, family.effort)) {
      SCOPED_TRACE(refused);
      const std::int64_t before = heap::live_bytes;
      run_refusing(refused);
      // A card's runtime keeps what it likes.
      EXPECT_TRUE(family.name != "cpu" || heap::live_bytes == before);
      EXPECT_EQ(allocator.live_bytes, 0U);
    }
  });
}

TEST_P(Interruption, ByACancel) {
  on_targets([&](const auto& run, const Outcome& /*expected*/, CountingAllocator& allocator) {
    std::int64_t reports = 0;
    run([&](const Progress&) { return ++reports > 0; });
    EXPECT_GT(reports, 0);
    for (const std::int64_t refused : occasions(reports, family.effort)) {
      SCOPED_TRACE(refused);
      reports = 0;
      try {
        run([&](const Progress&) { return ++reports < refused; });
        // Reports from within a pass go by the clock, so this run may have fewer.
        EXPECT_LT(reports, refused) << "a refusal was ignored";
      } catch (const Canceled&) {
        EXPECT_EQ(reports, refused);
      }
      EXPECT_EQ(allocator.live_bytes, 0U);
    }
  });
}

TEST_P(Interruption, ByTooManyRowsBeforeAnyIsRead) {
  Call call(family.targets.front());
  SmallInput input(call, family.effort);
  for (AnyMatrix* points :
       {&input.points, &input.two_columns, &input.many_points, &input.large_points}) {
    points->rows = std::int64_t{1} << 39;
  }
  EXPECT_THROW(function.run(input, {}, call.device), InvalidArgument);
}

INSTANTIATE_TEST_SUITE_P(, Interruption,
                         testing::Combine(testing::Range(std::size_t{0}, families().size()),
                                          testing::Range(std::size_t{0},
                                                         public_functions().size())),
                         [](const auto& index) {
                           return families()[std::get<0>(index.param)].name + "_" +
                                  public_functions()[std::get<1>(index.param)].name;
                         });

class Concurrency : public testing::TestWithParam<std::size_t> {
 protected:
  void SetUp() override { skip_if_absent(family); }

  const Family& family = families()[GetParam()];
};

TEST_P(Concurrency, ThreadsShareInputsAndADevice) {
  Call call(family.targets.front());
  const SmallInput input(call, family.effort);
  const std::vector<PublicFunction>& functions = public_functions();
  std::vector<Outcome> expected;
  expected.reserve(functions.size());
  for (const PublicFunction& each : functions) expected.push_back(each.run(input, {}, call.device));

  const auto run_all = [&](std::size_t first) {
    for (std::size_t turn = 0; turn < functions.size(); ++turn) {
      const std::size_t i = (first + turn) % functions.size();
      EXPECT_TRUE(functions[i].run(input, {}, call.device).matches(expected[i]))
          << functions[i].name;
    }
  };
  const std::jthread others[] = {std::jthread(run_all, 0), std::jthread(run_all, 4)};
  run_all(0);
}

INSTANTIATE_TEST_SUITE_P(, Concurrency, testing::Range(std::size_t{0}, families().size()),
                         [](const auto& index) { return families()[index.param].name; });

}  // namespace
}  // namespace warpmeans::test
