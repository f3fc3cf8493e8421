// The backend is a good guest on a card, as the emulator's counters and settings show.
#include <gtest/gtest.h>

#include <string>

#include "runtime/memory_plan.hpp"
#include "tests/cuda/guest.hpp"
#include "tests/emulator/emulator.hpp"
#include "tests/support/real_data.hpp"

namespace warpmeans::test {
namespace {

class CountedGuest : public Guest {
 protected:
  /// Also zeroes the counters.
  MatrixView<float> on_card(const Table& table) {
    const MatrixView<float> points = Guest::on_card(table);
    emulator::reset_counters();
    return points;
  }
};

/// Rows on which centers that start at the first ones creep along for hundreds of iterations.
Table creeping_line(int rows) {
  Table line(rows, 1);
  for (int row = 0; row < rows; ++row) line.at(row, 0) = row;
  return line;
}

TEST_F(CountedGuest, IteratesThroughGraphsWithoutWaitingForEachStep) {
  const Table line = creeping_line(600);
  const auto counted = [&](int iterations) {
    const FitOptions options{
        .centers = MatrixView(line.values.data(), 12, 1), .max_iter = iterations, .tol = 0};
    EXPECT_EQ(fit(on_card(line), options, device()).iterations, iterations);
    return emulator::counters();
  };
  const emulator::Counters few = counted(8);
  const emulator::Counters many = counted(8 + 64);
  // A status is fetched every eighth step, which counts as two waits.
  EXPECT_LE(many.host_synchronizations - few.host_synchronizations, 64U / 4);
  EXPECT_EQ(many.graph_launches - few.graph_launches, 2U * 64);
  EXPECT_EQ(many.kernel_launches - few.kernel_launches, 4U * 64);
}

TEST_F(CountedGuest, SeedsWithoutWaitingForEachStep) {
  kmeans_plusplus(on_card(gaussian(200, 4)), {.k = 120, .trials = 2}, device());
  EXPECT_LT(emulator::counters().host_synchronizations, 40U);
}

TEST_F(CountedGuest, KeepsToTheCallersStreamAndLeavesTheRowsOnTheCard) {
  const Table table = gaussian(1500, 40);
  const MatrixView<float> points = on_card(table);
  const auto model = fit(points, {.k = 4, .n_init = 1, .max_iter = 6, .refine = false}, device());
  const auto labels = predict(points, model.centers.view(40), {}, device());
  const auto distances = transform(points, model.centers.view(40), {}, device());
  // Only seeds, centers, statuses and each cluster's exact sums cross the link.
  EXPECT_LT(emulator::counters().bytes_to_host, table.values.size() * sizeof(float) / 10);
  EXPECT_EQ(labels.to_host(), model.labels.to_host());
  EXPECT_EQ(emulator::counters().default_stream_operations, 0U);
  EXPECT_EQ(cudaStreamQuery(stream), cudaSuccess);
}

TEST_F(CountedGuest, ASilhouetteInTightMemoryLeavesTheRowsOnTheCard) {
  const Table table = gaussian(6000, 32);
  const Labels labels = planted_labels(table.rows, 2);
  const DeviceArray labels_on_card(labels);
  const MatrixView own_labels(labels_on_card.data(), table.rows, 1, MemorySpace::device);
  const MatrixView<float> points = on_card(table);
  for (const Metric metric : {Metric::euclidean, Metric::cosine}) {
    emulator::reset_counters();
    // The lists of all rows would take 32 bytes for each.
    const SilhouetteOptions options{.sample_size = 400, .metric = metric, .memory_limit = 190'000};
    EXPECT_NEAR(
        silhouette(points, own_labels, options, device()).mean,
        silhouette(table.as<float>().view(), column_view(labels), options, Device::reference())
            .mean,
        1e-6);
    EXPECT_LT(emulator::counters().bytes_to_host, 400 * table.cols * sizeof(float) / 2);
  }
}

TEST_F(CountedGuest, FitsImagesOnTheTensorCores) {
  const auto images = fashion_mnist(300);
  if (!images) GTEST_SKIP() << "Fashion-MNIST is absent";
  emulator::reset_counters();
  fit(images->view(), {.k = 10, .n_init = 1, .refine = false}, device());
  EXPECT_GT(emulator::counters().executed.tensor_instructions, 0U);
}

TEST_F(CountedGuest, StaysWithinThePromisedMemory) {
  constexpr std::int64_t rows = 2000;
  constexpr std::int64_t k = 4;
  constexpr std::int32_t models = 2;
  std::vector<double> weights(rows);
  for (std::int64_t row = 1; row < rows; ++row) weights[row] = 1 + static_cast<double>(row % 3);
  for (const std::int64_t cols : {2, 33, 100}) {
    const MatrixView<float> points = on_card(gaussian(rows, cols));
    const std::size_t input = emulator::counters().live_device_bytes;
    fit(points,
        {.k = k, .n_init = models, .max_iter = 1, .metric = Metric::cosine, .weights = weights},
        device());
    EXPECT_LE(emulator::counters().peak_device_bytes - input,
              input * 6 / 10 + 64 * rows + models * (16 * rows + 128 * k * cols))
        << cols;
    EXPECT_EQ(emulator::counters().live_device_bytes, input);
  }
}

// Enough rows and centers for the groups of the float16 screen, which take what the promise leaves.
TEST_F(CountedGuest, YinyangBoundsStayWithinThePromisedMemoryForEachRow) {
  if (WARPMEANS_SANITIZED) GTEST_SKIP() << "Yinyang groups need many rows";
  const emulator::ScopedSettings scope({.multiprocessors = 1});
  constexpr std::int64_t cols = 16;
  const auto peak = [&](std::int64_t rows) {
    const MatrixView<float> points = on_card(gaussian(rows, cols));
    const std::size_t input = emulator::counters().live_device_bytes;
    fit(points, {.k = 1280, .init = Init::random_rows, .n_init = 1, .max_iter = 1, .refine = false},
        device());
    return emulator::counters().peak_device_bytes - input;
  };
  const std::size_t fewer = peak(1300);
  const double by_row = static_cast<double>(peak(1700) - fewer) / 400;
  EXPECT_LE(by_row, 0.6 * 4 * cols + 64 + 16);
  EXPECT_GT(by_row, 85);  // it is 64 without groups
}

// The automatic tile depends on the shape, and must not ask for more than the card has.
TEST_F(CountedGuest, FitsTheSharedMemoryOfEveryCard) {
  for (const int capability : {80, 86, 90}) {
    const emulator::ScopedSettings scope({.compute_capability = capability});
    for (const int cols : {40, 300, 700}) {
      for (const int k : {5, 130}) {
        const Table points = gaussian(10, cols, 1);
        const Table centers = gaussian(k, cols, 2);
        EXPECT_EQ(predict(points.view(), centers.view(), {}, device()).to_host(),
                  nearest_labels(points.view(), centers.view()))
            << capability << ' ' << cols << ' ' << k;
      }
    }
  }
}

TEST_F(CountedGuest, AFullCardIsATypedErrorAndLeaksNothing) {
  const Table table = gaussian(30, 33);
  const FitOptions options{.k = 4, .init = Init::random_rows, .n_init = 1, .max_iter = 1};
  const double expected = fit(table.as<float>().view(), options, Device::reference()).inertia;
  const MatrixView<float> points = on_card(table);
  const std::size_t input = emulator::counters().live_device_bytes;
  fit(points, options, device());
  const std::size_t allocations = emulator::counters().allocations;
  std::size_t refusals = 0;
  for (std::size_t nth = 1; nth <= allocations; ++nth) {
    emulator::fail_allocation(nth);
    try {
      EXPECT_EQ(fit(points, options, device()).inertia, expected);
    } catch (const OutOfMemory&) {
      ++refusals;
    }
    EXPECT_EQ(emulator::counters().live_device_bytes, input) << nth;
    EXPECT_EQ(cudaGetLastError(), cudaSuccess) << nth;
  }
  EXPECT_EQ(refusals, allocations - 2) << "only the float16 copy's two buffers are optional";
}

TEST_F(CountedGuest, ResultsAreFreedWhicheverCardIsCurrent) {
  const MatrixView<float> points = on_card(gaussian(50, 2));
  const std::size_t input = emulator::counters().live_device_bytes;
  {
    const auto model = fit(points, {.k = 2, .n_init = 1}, device());
    require_success(cudaStreamDestroy(std::exchange(stream, nullptr)));
    require_success(cudaSetDevice(1));
    EXPECT_EQ(model.labels.to_host().size(), 50U);
  }
  int current = 0;
  require_success(cudaGetDevice(&current));
  EXPECT_EQ(current, 1);
  EXPECT_EQ(emulator::counters().live_device_bytes, input);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  require_success(cudaSetDevice(0));
}

TEST_F(CountedGuest, RunsOnTheCardThatHoldsTheInputAndRefusesAnother) {
  require_success(cudaSetDevice(1));
  const MatrixView<float> points = on_card(gaussian(50, 2));
  require_success(cudaSetDevice(0));
  const auto model = fit(points, {.k = 2, .n_init = 1}, Device::best());
  cudaPointerAttributes attributes{};
  require_success(cudaPointerGetAttributes(&attributes, model.labels.data()));
  EXPECT_EQ(attributes.device, 1);

  EXPECT_EQ(device_error_of([&] { fit(points, {.k = 2}, device()); }),
            "the points are on GPU 1, but the call runs on GPU 0");
  const DeviceArray<std::int32_t> labels(50);
  EXPECT_EQ(
      device_error_of([&] { predict_into({labels.data(), 50}, points, model.centers.view(2)); }),
      "the labels are on GPU 0, but the call runs on GPU 1");
  const std::vector<float> host(100);
  EXPECT_EQ(
      device_error_of([&] { fit(MatrixView(host.data(), 50, 2, MemorySpace::device), {.k = 2}); }),
      "the points should be on a GPU, but are in host memory");
  int current = 1;
  require_success(cudaGetDevice(&current));
  EXPECT_EQ(current, 0);
}

TEST_F(CountedGuest, SaysWhyThereIsNoCard) {
  EXPECT_EQ(list_cards().size(), 2U);
  EXPECT_EQ(why_no_gpu(1), std::nullopt);
  EXPECT_EQ(why_no_gpu(2), "the GPUs are numbered from 0 to 1");
  const auto reason_under = [](const emulator::Settings& settings) {
    const emulator::ScopedSettings scope(settings);
    return device_error_of([] { Device::cuda(); });
  };
  EXPECT_NE(reason_under({.driver_error = cudaErrorInsufficientDriver}).find("no NVIDIA driver"),
            std::string::npos);
  EXPECT_NE(reason_under({.driver_error = cudaErrorInitializationError}).find("forked"),
            std::string::npos);
  EXPECT_NE(reason_under({.compute_capability = 70}).find("7.5"), std::string::npos);
  EXPECT_NE(reason_under({.memory_pools = false}).find("memory pools"), std::string::npos);
  EXPECT_NE(reason_under({.newest_ptx = 0}).find("no kernels for it"), std::string::npos);
  EXPECT_NE(reason_under({.image_error = cudaErrorUnsupportedPtxVersion}).find("update the driver"),
            std::string::npos);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_F(CountedGuest, ANewCardRunsKernelsThatWereBuiltForAnOldOne) {
  const emulator::ScopedSettings scope({.newest_ptx = 75});
  const Table table = gaussian(100, 40);
  const Table centers = gaussian(9, 40, 1);
  EXPECT_EQ(predict(on_card(table), centers.view(), {}, device()).to_host(),
            nearest_labels(table.as<float>().view(), centers.view()));
  EXPECT_EQ(emulator::counters().executed.tensor_instructions, 0U);
}

TEST_F(CountedGuest, HostInputStaysOffACardThatIsAbsentUnusableOrFull) {
  const Table table = gaussian(1000, 8);
  const auto takes_card = [&](const emulator::Settings& settings, std::size_t limit) {
    const emulator::ScopedSettings scope(settings);
    return core::MemoryPlan(table.view(), Device::best(), core::budget_of(limit), {.visits = 1e12})
               .place() == core::Place::card;
  };
  EXPECT_TRUE(takes_card({}, 0));
  EXPECT_FALSE(takes_card({}, 64000));
  EXPECT_FALSE(takes_card({.memory_bytes = 64000}, 0));
  EXPECT_FALSE(takes_card({.driver_error = cudaErrorNoDevice}, 0));
  EXPECT_FALSE(takes_card({.newest_ptx = 0}, 0));
  EXPECT_FALSE(takes_card({.image_error = cudaErrorUnsupportedPtxVersion}, 0));
  EXPECT_FALSE(takes_card({.memory_pools = false}, 0));
}

}  // namespace
}  // namespace warpmeans::test
