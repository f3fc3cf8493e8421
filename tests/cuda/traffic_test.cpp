// What streaming asks of the runtime, as the emulator sees it.
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <string>

#include "tests/cuda/device_support.hpp"
#include "tests/cuda/split_job.hpp"
#include "tests/emulator/emulator.hpp"
#include "tests/emulator/interception.hpp"

namespace warpmeans::test {
namespace {

class Traffic : public testing::Test {
 protected:
  ~Traffic() override { emulator::interceptor = nullptr; }

  void fit_in_chunks(std::int64_t chunk_rows) const {
    AnyMatrix points = job.table.view();
    points.chunk_rows = chunk_rows;
    emulator::reset_counters();
    job.expect_fit(points, Device::cuda());
  }

  SplitJob job;
};

TEST_F(Traffic, PartsTakeNoMemoryFromTheDriver) {
  const auto from_driver = [&](std::int64_t chunk_rows) {
    fit_in_chunks(chunk_rows);
    return emulator::counters().allocations - emulator::counters().kept_allocations;
  };
  EXPECT_EQ(from_driver(200), from_driver(75));
}

TEST_F(Traffic, TheNextPartIsOnItsWayBeforeThisOneIsTouched) {
  std::string calls;
  const auto read = [&](std::int64_t first, std::int64_t count, float* rows) {
    std::copy_n(&job.table.values[first * 3], count * 3, rows);
    calls += " read";
  };
  const auto note = [&](std::string_view call, const auto& perform) {
    if (call.find("enqueue_kernel") != call.npos && !calls.ends_with("work")) calls += " work";
    if (call.find("submit") != call.npos && calls.ends_with("read")) calls += " copy";
    return perform();
  };
  emulator::interceptor = note;
  predict(RowSource<float>{600, 3, read, 200}, job.options.centers, {}, Device::cuda());
  const std::string pass = " read copy read copy work read copy work";
  EXPECT_EQ(calls, pass + pass);
}

TEST_F(Traffic, AnyFailureWhileStreamingIsTypedAndLeavesNothing) {
  job.options.max_iter = 1;
  const std::size_t live = emulator::counters().live_device_bytes;
  int failures = 0;
  int calls = INT32_MAX;
  // Releases are left alone, since nothing can be done about theirs.
  for (int failed = 1; calls >= failed - 7; failed += 7) {
    calls = 0;
    emulator::interceptor = [&](std::string_view call, const auto& perform) {
      const bool releases = call.find("Free") != call.npos || call.find("free") != call.npos ||
                            call.find("Destroy") != call.npos;
      const bool waits = call.find("Synchronize") != call.npos;
      if (releases || ++calls != failed) return perform();
      if (waits) perform();
      return cudaErrorMemoryAllocation;
    };
    try {
      fit_in_chunks(200);
    } catch (const Error&) {
      ++failures;
    }
    emulator::interceptor = nullptr;
    require_success(cudaDeviceSynchronize());
    cudaGetLastError();
    ASSERT_EQ(emulator::counters().live_device_bytes, live) << "call " << failed;
  }
  EXPECT_GT(failures, 50);
}

}  // namespace
}  // namespace warpmeans::test
