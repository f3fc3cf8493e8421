// The emulator's runtime must be as unforgiving as CUDA may be, and count truthfully.
#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/ptx.cuh"
#include "tests/cuda/device_support.hpp"
#include "tests/emulator/emulator.hpp"

namespace warpmeans::emulator {
namespace {

using test::DeviceArray;
using test::require_success;

__global__ void count_threads(int* total) { atomicAdd(total, 1); }

// A number on the device, which starts at 0, with a pinned copy and two independent streams.
class EmulatedRuntime : public ::testing::Test {
 protected:
  void SetUp() override {
    require_success(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    require_success(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    require_success(cudaEventCreate(&event));
    require_success(cudaMallocHost(&pinned, sizeof(int)));
    require_success(cudaDeviceSynchronize());
    reset_counters();
  }

  void TearDown() override {
    cudaFreeHost(pinned);
    cudaEventDestroy(event);
    cudaStreamDestroy(other);
    cudaStreamDestroy(stream);
  }

  cudaError_t add_80(cudaStream_t on) { return cuda::launch(count_threads, 2, 40, 0, on, total()); }

  void download(int* target, cudaStream_t on) {
    require_success(cudaMemcpyAsync(target, total(), sizeof(int), cudaMemcpyDeviceToHost, on));
  }

  int read(cudaStream_t on) {
    download(pinned, on);
    require_success(cudaStreamSynchronize(on));
    return *pinned;
  }

  int* total() const { return number.data(); }

  DeviceArray<int> number{std::vector<int>{0}};
  int* pinned = nullptr;
  cudaStream_t stream = nullptr;
  cudaStream_t other = nullptr;
  cudaEvent_t event = nullptr;
};

TEST_F(EmulatedRuntime, ResultsArriveOnlyWithASynchronization) {
  int pageable = -1;
  require_success(add_80(stream));
  download(pinned, stream);
  download(&pageable, stream);
  EXPECT_EQ(*pinned, -1);
  EXPECT_EQ(pageable, -1);
  require_success(cudaStreamSynchronize(stream));
  EXPECT_EQ(*pinned, 80);
  EXPECT_EQ(pageable, 80);
}

TEST_F(EmulatedRuntime, OnlyABlockingUploadReadsItsSourceAtOnce) {
  int pageable = 1;
  require_success(cudaMemcpy(total(), &pageable, sizeof(int), cudaMemcpyDefault));
  pageable = 0;
  EXPECT_EQ(read(nullptr), 1);
  require_success(cudaMemcpyAsync(total(), &pageable, sizeof(int), cudaMemcpyDefault, stream));
  pageable = 2;
  EXPECT_EQ(read(stream), 2);
  require_success(cudaMemcpyAsync(total(), pinned, sizeof(int), cudaMemcpyDefault, stream));
  *pinned = 3;
  EXPECT_EQ(read(stream), 3);
}

TEST_F(EmulatedRuntime, StreamsAreOrderedOnlyByEvents) {
  require_success(add_80(stream));
  require_success(cudaEventRecord(event, stream));
  require_success(add_80(stream));
  EXPECT_EQ(read(other), 0);
  require_success(cudaStreamWaitEvent(other, event));
  EXPECT_EQ(read(other), 80);
}

TEST_F(EmulatedRuntime, PollingSeesBothAnswers) {
  download(pinned, stream);
  require_success(cudaEventRecord(event, stream));
  EXPECT_EQ(cudaEventQuery(event), cudaErrorNotReady);
  EXPECT_EQ(cudaEventQuery(event), cudaSuccess);
  EXPECT_EQ(*pinned, 0);
  EXPECT_EQ(counters().host_synchronizations, 0U);
}

TEST_F(EmulatedRuntime, GraphsRunOncePerLaunch) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  require_success(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  require_success(add_80(stream));
  require_success(cudaStreamEndCapture(stream, &graph));
  require_success(cudaGraphInstantiate(&executable, graph));
  require_success(cudaGraphDestroy(graph));
  for (int i = 0; i < 3; ++i) require_success(cudaGraphLaunch(executable, stream));
  require_success(cudaGraphExecDestroy(executable));
  EXPECT_EQ(read(stream), 240);
  EXPECT_EQ(counters().graph_launches, 3U);
  EXPECT_EQ(counters().kernel_launches, 3U);
}

TEST_F(EmulatedRuntime, SynchronizingSpoilsACapture) {
  cudaGraph_t graph = nullptr;
  require_success(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaErrorStreamCaptureUnsupported);
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
}

TEST_F(EmulatedRuntime, CountsWorkAndMemory) {
  void* scratch = nullptr;
  const std::size_t before = counters().live_device_bytes;
  require_success(cudaMallocAsync(&scratch, 1000, stream));
  require_success(cudaFreeAsync(scratch, stream));
  require_success(add_80(nullptr));
  read(stream);
  const Counters counted = counters();
  EXPECT_EQ(counted.live_device_bytes, before);
  EXPECT_EQ(counted.peak_device_bytes, before + 1000);
  EXPECT_EQ(counted.default_stream_operations, 1U);
  EXPECT_EQ(counted.bytes_to_host, sizeof(int));
  EXPECT_EQ(counted.host_synchronizations, 1U);
}

__global__ void copy_values(const int* source, int* target) {
  target[threadIdx.x] = source[threadIdx.x];
}

TEST_F(EmulatedRuntime, CountsInstructionsAndBytes) {
  const auto counted = [](int threads) {
    reset_counters();
    const DeviceArray source{std::vector<int>(threads)};
    const DeviceArray<int> target(threads);
    require_success(
        cuda::launch(copy_values, 1, threads, 0, nullptr, source.data(), target.data()));
    require_success(cudaDeviceSynchronize());
    return counters();
  };
  const Counters one_warp = counted(20);
  EXPECT_EQ(one_warp.allocations, 2U);
  EXPECT_EQ(one_warp.bytes_to_device, 80U);
  EXPECT_EQ(one_warp.executed.global_bytes_read, 80U);
  EXPECT_EQ(one_warp.executed.global_bytes_written, 80U);
  EXPECT_GT(one_warp.executed.instructions, 3U);
  EXPECT_EQ(counted(96).executed.instructions, 3 * one_warp.executed.instructions);
}

TEST_F(EmulatedRuntime, FailsOnlyTheChosenAllocation) {
  fail_allocation(2);
  EXPECT_EQ(DeviceArray<int>(1).to_host(), std::vector<int>{-1});
  EXPECT_THROW(DeviceArray<int>(1), std::runtime_error);
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
  EXPECT_NO_THROW(DeviceArray<int>(1));
}

TEST_F(EmulatedRuntime, RejectsBadCopies) {
  int pair[2] = {};
  EXPECT_EQ(cudaMemcpy(pair, total(), sizeof pair, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(pair, total(), sizeof(int), cudaMemcpyHostToDevice), cudaErrorInvalidValue);
}

TEST_F(EmulatedRuntime, StreamsAndMemoryBelongToOneDevice) {
  require_success(cudaSetDevice(1));
  EXPECT_EQ(add_80(stream), cudaErrorInvalidResourceHandle);
  cudaPointerAttributes attributes{};
  require_success(cudaPointerGetAttributes(&attributes, total()));
  EXPECT_EQ(attributes.type, cudaMemoryTypeDevice);
  EXPECT_EQ(attributes.device, 0);
  require_success(cudaSetDevice(0));
}

TEST_F(EmulatedRuntime, ServesSeveralHostThreads) {
  const auto work = [this] {
    for (int i = 0; i < 10; ++i) {
      EXPECT_EQ(add_80(stream), cudaSuccess);
      EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
    }
  };
  {
    const std::jthread first(work);
    const std::jthread second(work);
  }
  EXPECT_EQ(read(stream), 1600);
}

}  // namespace
}  // namespace warpmeans::emulator
