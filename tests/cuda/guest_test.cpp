// The backend is a good guest on a card: it respects the caller's stream, graphs and allocator.
#include "tests/cuda/guest.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <thread>
#include <utility>

#include "backends/cuda/platform/card.hpp"
#include "backends/cuda/platform/replay.hpp"
#include "tests/contract/card_memory.hpp"
#include "tests/support/counting_allocator.hpp"

namespace warpmeans::test {
namespace {

/// Exact only on the emulator: a card's pools keep memory, and other processes take some.
std::size_t free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  require_success(cudaMemGetInfo(&free, &total));
  return free;
}

TEST_F(Guest, ReadsRowsOnlyAfterTheWorkThatIsQueuedOnItsStream) {
  const Matrix<float> table = gaussian(2000, 8).as<float>();
  const MatrixView<float> points = on_card(Table(table.rows, table.cols));
  const std::size_t bytes = table.values.size() * sizeof(float);
  float* pinned = nullptr;
  require_success(cudaMallocHost(&pinned, bytes));
  const std::unique_ptr<float, decltype(&cudaFreeHost)> owner(pinned, cudaFreeHost);
  std::ranges::copy(table.values, pinned);
  // The fills keep a card busy while the fit begins.
  for (int i = 0; i < 500; ++i) require_success(cudaMemsetAsync(values->data(), 0, bytes, stream));
  require_success(cudaMemcpyAsync(values->data(), pinned, bytes, cudaMemcpyDefault, stream));

  const FitOptions options{.k = 4, .n_init = 1, .max_iter = 3, .refine = false};
  EXPECT_EQ(fit(points, options, device()).inertia,
            fit(table.view(), options, Device::reference()).inertia);
  EXPECT_EQ(cudaStreamQuery(stream), cudaSuccess);
}

TEST_F(Guest, TakesItsMemoryFromTheCallersAllocatorAndReturnsIt) {
  const MatrixView<float> points = on_card(gaussian(500, 40));
  const auto allocator = std::make_shared<CountingAllocator>(std::make_shared<CardAllocator>());
  {
    const auto model =
        fit(points, {.k = 4, .n_init = 1, .max_iter = 2}, device().with_allocator(allocator));
    EXPECT_TRUE(allocator->owns(model.labels.data()));
    EXPECT_GT(allocator->peak_bytes, allocator->live_bytes);
  }
  EXPECT_EQ(allocator->live_bytes, 0U);
  EXPECT_EQ(allocator->mismatched_releases, 0);
}

TEST_F(Guest, ResultsOutliveTheStream) {
  const Table table = gaussian(50, 2);
  const FitOptions options{.k = 2, .n_init = 1};
  const auto model = fit(on_card(table), options, device());
  require_success(cudaStreamDestroy(std::exchange(stream, nullptr)));
  EXPECT_EQ(model.labels.to_host(),
            fit(table.as<float>().view(), options, Device::reference()).labels.to_host());
}

/// Ends the capture of `stream`, and says whether it came through.
cudaError_t end_capture(cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  const cudaError_t error = cudaStreamEndCapture(stream, &graph);
  if (error == cudaSuccess) cudaGraphDestroy(graph);
  return error;
}

TEST_F(Guest, RefusesAStreamThatIsBeingCapturedAndLeavesTheCaptureIntact) {
  const MatrixView<float> points = on_card(gaussian(50, 2));
  require_success(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT_EQ(device_error_of([&] { fit(points, {.k = 2}, device()); }),
            "the stream is being captured into a graph, but this call must wait for it");
  EXPECT_EQ(end_capture(stream), cudaSuccess);
}

TEST_F(Guest, RunsAndFreesResultsBesideTheCaptureOfAnotherStream) {
  const MatrixView<float> points = on_card(gaussian(50, 2));
  const std::size_t before = free_bytes();
  cudaStream_t other = nullptr;
  require_success(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  require_success(cudaStreamBeginCapture(other, cudaStreamCaptureModeGlobal));
  EXPECT_EQ(device_error_of([&] { fit(points, {.k = 2, .n_init = 1}, device()); }), "no error");
  EXPECT_EQ(end_capture(other), cudaSuccess);
  if (is_emulated()) {
    EXPECT_EQ(free_bytes(), before);
  }
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  require_success(cudaThreadExchangeStreamCaptureMode(&mode));
  EXPECT_EQ(mode, cudaStreamCaptureModeGlobal);
  require_success(cudaStreamDestroy(other));
}

TEST_F(Guest, AnotherThreadMaySynchronizeTheCardWhileAGraphIsBuilt) {
  core::Memory memory(cuda::pool_allocator(), MemorySpace::device, stream);
  core::Monitor monitor({});
  const cuda::Context context{
      {},     Metric::euclidean, MemorySpace::device, cuda::describe_card(0), stream,
      memory, monitor,           {.graph_after = 0}};
  const DeviceArray<char> bytes(2);
  cuda::Replay().run(context, [&](const cuda::Context& recording) {
    EXPECT_NE(recording.chain, nullptr);
    recording.fill(bytes.data(), 'a', 2);
    std::thread([] { EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess); }).join();
    recording.fill(bytes.data(), 'b', 1);
  });
  EXPECT_EQ(context.download(bytes.data(), 2), (std::vector{'b', 'a'}));
}

TEST_F(Guest, TakesMoreValuesThan32BitsCanCount) {
  // The emulator has neither the room nor the time, and runs the same steps on fewer rows.
  constexpr std::int64_t cols = 1024;
  const std::int64_t first_rows = is_emulated() ? 40 : (std::int64_t{1} << 32) / cols;
  const std::int64_t rows = first_rows + 24;
  if (free_bytes() < 4 * rows * std::size_t{cols}) GTEST_SKIP() << "needs 16 GiB on the card";
  const DeviceArray<std::uint8_t> bytes(rows * cols);
  require_success(cudaMemsetAsync(bytes.data(), 3, first_rows * cols, stream));
  require_success(cudaMemsetAsync(bytes.data() + first_rows * cols, 200, 24 * cols, stream));
  const MatrixView points(bytes.data(), rows, cols, MemorySpace::device);

  Table start(2, cols);
  std::fill_n(&start.at(1, 0), cols, 255);
  const auto result = fit(points, {.centers = start.view(), .max_iter = 1}, device());
  EXPECT_EQ(result.sizes, (std::vector<std::int64_t>{first_rows, 24}));
  EXPECT_EQ(result.centers.to_host().back(), 200);
  EXPECT_EQ(result.inertia, 0);

  // Four centers are enough for the tensor cores.
  Table centers(4, cols);
  for (int label = 0; label < 4; ++label) std::fill_n(&centers.at(label, 0), cols, 70 * label);
  const Labels labels = predict(points, centers.view(), {}, device()).to_host();
  EXPECT_EQ(std::count(labels.begin(), labels.begin() + first_rows, 0), first_rows);
  EXPECT_EQ(std::count(labels.begin() + first_rows, labels.end(), 3), 24);
}

}  // namespace
}  // namespace warpmeans::test
