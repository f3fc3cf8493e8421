// Times every candidate plan of the CUDA backend, and checks that all give the same result.
//
// A time covers 25 Lloyd iterations from the same start, with the survey, the float16 copy and the
// final labeling, on float32 rows that are on the card. It is the best of three after a warm-up.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <limits>
#include <numeric>
#include <vector>

#include "backends/cuda/platform/card.hpp"
#include "backends/cuda/platform/launch.cuh"
#include "kernels/common/random.hpp"
#include "kernels/cuda/block.cuh"
#include "tests/cuda/plans.hpp"

namespace warpmeans::cuda {
namespace {

struct Work {
  std::int64_t rows;
  int cols;
  /// One model for each k from the first to the last.
  int k_min;
  int k_max;
  /// Whose candidates are timed.
  Screen screen;
};

constexpr Work works[] = {
    {10'000'000, 8, 16, 16, Screen::narrow},    {2'000'000, 16, 2, 32, Screen::packed},
    {8192, 128, 1024, 1024, Screen::half},      {1'000'000, 64, 64, 64, Screen::packed},
    {1'000'000, 128, 1024, 1024, Screen::half}, {250'000, 768, 4096, 4096, Screen::half},
    {200'000, 128, 256, 256, Screen::wide}};

/// Uniform noise around 100 points, which overlap enough for rows to keep moving.
__global__ void make_rows(float* values, std::int64_t count, int cols) {
  for (std::int64_t i = grid_rank(); i < count; i += grid_size()) {
    const std::uint64_t group = random_bits(1, i / cols) % 100;
    values[i] =
        static_cast<float>(random_uniform(2, group * cols + i % cols) + 2 * random_uniform(3, i));
  }
}

struct Run {
  test::LloydResult result;
  double milliseconds;
};

Run run(const AnyMatrix& points, const Work& work, const Plan& plan) {
  const auto begin = std::chrono::steady_clock::now();
  core::Dataset data(points, FitOptions{}, Device::cuda(), {}, test::with_plan(plan));
  std::vector<core::Centers> starts;
  core::RowList first_rows(work.k_max);
  std::iota(first_rows.begin(), first_rows.end(), 0);
  const core::Centers values = core::read_rows(data, first_rows);
  for (std::int64_t k = work.k_min; k <= work.k_max; ++k) {
    starts.emplace_back(values.begin(), values.begin() + k * work.cols);
  }
  const test::LloydResult result = test::run_lloyd(data, starts, {0, 25});
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - begin;
  return {result, taken.count()};
}

double best_milliseconds(const AnyMatrix& points, const Work& work, const Plan& plan) {
  double best = INFINITY;
  for (int repeat = 0; repeat < 3; ++repeat) {
    best = std::min(best, run(points, work, plan).milliseconds);
  }
  return best;
}

/// By default the card's pool gives freed memory back, and each call maps it anew.
void keep_pool_memory(bool keep) {
  cudaMemPool_t pool = nullptr;
  check(cudaDeviceGetDefaultMemPool(&pool, 0), "to find the memory pool");
  std::uint64_t threshold = keep ? std::numeric_limits<std::uint64_t>::max() : 0;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold),
        "to set up the memory pool");
}

struct Verdict {
  /// The default plan's time over the best plan's.
  double shortfall;
  bool equal;
};

Verdict time_plans(const Context& context, const Work& work) {
  Buffer<float> values = context.memory.take<float>(work.rows * work.cols);
  launch(context, make_rows, grid_for(context, work.rows, block_threads), block_threads, 0,
         values.data(), work.rows * work.cols, work.cols);
  const AnyMatrix points = values.view(work.cols);
  std::printf("\n%lld x %d, k = %d..%d\n%-28s %9s %12s %14s %12s %12s %12s\n",
              static_cast<long long>(work.rows), work.cols, work.k_min, work.k_max, "plan", "ms",
              "float16 rows", "centers met", "scans", "float32 rows", "distances");
  const test::LloydResult expected = run(points, work, {}).result;
  keep_pool_memory(false);
  std::printf("%-28s %9.2f\n", "default, pool not kept", best_milliseconds(points, work, {}));
  keep_pool_memory(true);
  std::vector<double> times;
  bool equal = true;
  for (const auto& [name, plan] : test::candidate_plans(work.screen)) {
    Buffer<Tally> counts = context.zeros<Tally>(1);
    Plan counted = plan;
    counted.tally = counts.data();
    const bool same = run(points, work, counted).result == expected;
    const Tally tally = context.download(counts.data(), 1).front();
    const double best = best_milliseconds(points, work, plan);
    std::printf("%-28s %9.2f %12llu %14llu %12llu %12llu %12llu%s\n", name.c_str(), best,
                tally.half_rows, tally.half_centers, tally.candidate_scans, tally.float_rows,
                tally.distances, same ? "" : "  DIFFERENT RESULT");
    times.push_back(best);
    equal = equal && same;
  }
  return {times.front() / std::ranges::min(times), equal};
}

int time_all(std::int64_t shrink) {
  core::Memory memory(pool_allocator(), MemorySpace::device, nullptr);
  core::Monitor monitor({});
  const Context context{
      {}, Metric::euclidean, MemorySpace::device, describe_card(0), nullptr, memory, monitor};
  Verdict worst{1, true};
  for (Work work : works) {
    work.rows = std::max<std::int64_t>(work.rows / shrink, 1);
    work.k_max = static_cast<int>(std::min<std::int64_t>(work.k_max, work.rows));
    work.k_min = std::min(work.k_min, work.k_max);
    const Verdict verdict = time_plans(context, work);
    worst = {std::max(worst.shortfall, verdict.shortfall), worst.equal && verdict.equal};
  }
  std::printf("\nresults %s; the default plan takes at most %.2f times the best\n",
              worst.equal ? "equal" : "DIFFER", worst.shortfall);
  return worst.equal ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace warpmeans::cuda

int main(int count, char** arguments) try {
  const std::int64_t shrink = count == 2 ? std::strtoll(arguments[1], nullptr, 10) : 1;
  if (count > 2 || shrink < 1) {
    std::fprintf(stderr, "usage: cuda_plans [N], where N >= 1 divides the numbers of rows\n");
    return EXIT_FAILURE;
  }
  if (const auto reason = warpmeans::why_no_gpu()) {
    std::printf("no plans timed: %s\n", reason->c_str());
    return EXIT_SUCCESS;
  }
  return warpmeans::cuda::time_all(shrink);
} catch (const std::exception& error) {
  std::fprintf(stderr, "cuda_plans: %s\n", error.what());
  return EXIT_FAILURE;
}
