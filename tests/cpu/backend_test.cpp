// What the CPU backend decides by itself (screens, workers, buffer sizes) shows in no outcome.
#include <gtest/gtest.h>

#include <functional>

#include "tests/support/counting_allocator.hpp"
#include "tests/support/matrix.hpp"
#include "warpmeans/warpmeans.hpp"

namespace warpmeans::test {
namespace {

TEST(CpuBackend, AStepDownMovesNoCenterOfAModelThatWaitsForARefill) {
  // Three distinct rows: the repeated centers of k = 50 tie, which no screen can settle, and k = 2
  // runs one more pass on a finer screen.
  const Table points = blobs({{0}, {1}, {3}}, 300, 0);
  SweepOptions options{.ks = {2, 50}, .silhouette = SilhouetteMode::none};
  options.refine = options.strength = false;
  const auto expected = sweep(points.view(), options, Device::reference());
  const auto actual = sweep(points.view(), options, Device::cpu());
  EXPECT_EQ(actual.at(50).iterations, expected.at(50).iterations);
}

/// Expects `call` to run on any number of threads under every limit that is ample for one.
void expect_room_for_any_threads(const std::function<void(std::size_t, const Device&)>& call) {
  const auto fits = [&](std::size_t limit, int threads) {
    try {
      call(limit, Device::cpu(threads));
      return true;
    } catch (const OutOfMemory&) {
      return false;
    }
  };
  std::size_t limit = 1 << 12;
  while (!fits(limit, 1)) limit += limit / 4;
  for (int step = 0; step < 8; ++step, limit += limit / 2) {
    for (const int threads : {1, 64}) {
      EXPECT_TRUE(fits(limit, threads)) << limit << " bytes, " << threads << " threads";
    }
  }
}

TEST(CpuBackend, AMemoryLimitThatSuitsOneThreadSuitsMany) {
  struct Size {
    int rows;
    int cols;
    int k;
  };
  for (const auto [rows, cols, k] :
       {Size{100'000, 2, 3}, Size{2000, 2, 300}, Size{1000, 64, 40}, Size{100, 1500, 4}}) {
    SCOPED_TRACE(cols);
    const Table points = gaussian(rows, cols);
    const Table centers = gaussian(k, cols, 1);
    expect_room_for_any_threads([&, k = k](std::size_t limit, const Device& device) {
      fit(points.view(),
          {.k = k, .max_iter = 2, .refine = !WARPMEANS_SANITIZED, .memory_limit = limit}, device);
    });
    expect_room_for_any_threads([&](std::size_t limit, const Device& device) {
      transform(points.view(), centers.view(), {.metric = Metric::cosine, .memory_limit = limit},
                device);
    });
  }
}

TEST(CpuBackend, TheFiguresOfASweepSuitManyThreadsToo) {
  const Table points = gaussian(1500, 600);
  expect_room_for_any_threads([&](std::size_t limit, const Device& device) {
    SweepOptions options{.ks = {2}, .max_iter = 1, .silhouette = SilhouetteMode::none};
    options.refine = options.strength = false;
    options.memory_limit = limit;
    sweep(points.view(), options, device);
  });
}

TEST(CpuBackend, AMemoryLimitShortensTheChunksOfAPass) {
  const Table points = gaussian(20'000, 8);
  const Table centers = gaussian(8, 8, 1);
  const std::size_t limit = 8 * points.rows;
  EXPECT_NO_THROW(fit(points.view(),
                      {.centers = centers.view(), .max_iter = 2, .memory_limit = limit},
                      Device::cpu(1)));
}

TEST(CpuBackend, ManyModelsOnManyThreadsKeepTheMemoryPromise) {
  constexpr int threads = 32;
  constexpr int models = 20;
  constexpr int k = 1000;
  const auto points = gaussian(1000, 8).as<float>();
  const auto allocator = std::make_shared<CountingAllocator>();
  fit(points.view(), {.k = k, .init = Init::random_rows, .n_init = models, .max_iter = 1},
      Device::cpu(threads).with_allocator(allocator));
  // The bound of docs/guarantees.md, with three limbs.
  const std::size_t per_model = 16 * points.rows + 88 * (k + 16 * threads) * (points.cols + 16);
  const std::size_t per_thread = (1 << 20) + 1024 * points.cols;
  EXPECT_LE(allocator->peak_bytes,
            (64 + 3 * points.cols) * points.rows + models * per_model + threads * per_thread);
}

}  // namespace
}  // namespace warpmeans::test
