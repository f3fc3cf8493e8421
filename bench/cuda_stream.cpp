// The rate at which Lloyd iterations stream host rows to a card, as a share of the link's rate.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "backends/cuda/platform/context.hpp"
#include "micro/ceilings.hpp"
#include "warpmeans/warpmeans.hpp"

namespace warpmeans::bench {
namespace {

constexpr std::int64_t rows = std::int64_t{1} << 25;
constexpr std::int64_t cols = 16;
constexpr std::size_t bytes = rows * cols * sizeof(float);

double link_rate(const float* pinned) {
  void* target = nullptr;
  cuda::check(cudaMalloc(&target, bytes), "to allocate memory");
  const cuda::Handle<void> owner(target, cudaFree);
  return bytes / best_seconds(3, [&] {
           cuda::check(cudaMemcpy(target, pinned, bytes, cudaMemcpyHostToDevice), "to copy memory");
         });
}

/// From the difference of two fits, which leaves out what a call does only once.
double pass_rate(const AnyMatrix& points, MatrixView<float> centers) {
  const auto seconds = [&](int iterations) {
    const FitOptions options{
        .centers = centers, .max_iter = iterations, .tol = 0, .memory_limit = bytes / 2};
    return best_seconds(2, [&] { detail::fit<float>(points, options, Device::cuda()); });
  };
  const double few = seconds(1);
  return 4.0 * bytes / (seconds(5) - few);
}

void run() {
  std::vector<float> values(rows * cols);
  std::minstd_rand random(1);
  std::ranges::generate(values, [&] { return static_cast<float>(random() % 4096); });
  float* pinned = nullptr;
  cuda::check(cudaMallocHost(reinterpret_cast<void**>(&pinned), bytes), "to pin host memory");
  const cuda::Handle<void> owner(pinned, cudaFreeHost);
  std::ranges::copy(values, pinned);

  const double link = link_rate(pinned);
  const auto percent = [&](const AnyMatrix& points) {
    return 100 * pass_rate(points, {values.data(), 8, cols}) / link;
  };
  const RowSource<float> source{rows, cols, [&](auto first, auto count, float* target) {
                                  std::copy_n(&values[first * cols], count * cols, target);
                                }};
  std::printf("link %.1f GB/s; matrix %.0f%%, by column %.0f%%, pinned %.0f%%, source %.0f%%\n",
              link / 1e9, percent(MatrixView(values.data(), rows, cols)),
              percent(MatrixView(values.data(), rows, cols, {1, rows})),
              percent(MatrixView(pinned, rows, cols)), percent(source));
}

}  // namespace
}  // namespace warpmeans::bench

int main() try {
  if (const auto reason = warpmeans::why_no_gpu()) {
    std::printf("skipped: %s\n", reason->c_str());
    return 0;
  }
  warpmeans::bench::run();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
