// The emulator must expose each fault planted here, and pass the same kernel without it.
#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/ptx.cuh"
#include "tests/cuda/device_support.hpp"
#include "tests/emulator/emulator.hpp"

namespace warpmeans::emulator {
namespace {

using test::DeviceArray;

constexpr int kThreads = 64;

using Kernel = void (*)(int* values, bool faulty);

// Runs blocks over 0, 1, 2 and so on.
std::vector<int> run(Kernel kernel, bool faulty, int blocks = 1) {
  std::vector<int> numbers(kThreads);
  std::iota(numbers.begin(), numbers.end(), 0);
  const DeviceArray values(numbers);
  test::require_success(
      cuda::launch(kernel, blocks, kThreads, 16 * kThreads, nullptr, values.data(), faulty));
  return values.to_host();
}

std::vector<int> flipped(int bits) {
  std::vector<int> values(kThreads);
  for (int i = 0; i < kThreads; ++i) values[i] = i ^ bits;
  return values;
}

void expect_caught(Kernel kernel, const std::vector<int>& expected, const char* message,
                   int blocks = 1) {
  for (const Order order : {Order::kRandom, Order::kForward, Order::kReverse}) {
    const ScopedSettings settings({.order = order, .instruction_limit = 100000});
    EXPECT_EQ(run(kernel, false, blocks), expected);
    EXPECT_DEATH(run(kernel, true, blocks), message);
  }
}

__global__ void swap_warps(int* values, bool faulty) {
  int* shared = cuda::dynamic_shared<int>();
  shared[threadIdx.x] = values[threadIdx.x];
  if (!faulty) __syncthreads();
  values[threadIdx.x] = shared[threadIdx.x ^ 32];
}

TEST(Faults, MissingBarrierBeforeRead) {
  expect_caught(swap_warps, flipped(32), "race between warps.*faults_test.cu:.*swap_warps");
}

__global__ void swap_warps_and_reuse(int* values, bool faulty) {
  __shared__ int shared[kThreads];
  shared[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = shared[threadIdx.x ^ 32];
  if (!faulty) __syncthreads();
  shared[threadIdx.x] = -1;
}

TEST(Faults, MissingBarrierBeforeReuse) {
  expect_caught(swap_warps_and_reuse, flipped(32), "race between warps");
}

__global__ void swap_lanes(int* values, bool faulty) {
  int* shared = cuda::dynamic_shared<int>();
  shared[threadIdx.x] = values[threadIdx.x];
  if (!faulty) __syncwarp();
  values[threadIdx.x] = shared[threadIdx.x ^ 1];
}

TEST(Faults, MissingWarpBarrier) { expect_caught(swap_lanes, flipped(1), "race between lanes"); }

__global__ void swap_half_warps(int* values, bool faulty) {
  int* shared = cuda::dynamic_shared<int>();
  shared[threadIdx.x] = values[threadIdx.x];
  __syncwarp(0xffffU << (threadIdx.x & 16));
  values[threadIdx.x] = shared[threadIdx.x ^ (faulty ? 16 : 8)];
}

TEST(Faults, WarpBarrierOfTooFewLanes) {
  expect_caught(swap_half_warps, flipped(8), "race between lanes");
}

// Volatile accesses do not race, but this works only while a warp's lanes keep in step.
__global__ void swap_lanes_in_step(int* values, bool faulty) {
  volatile int* shared = cuda::dynamic_shared<int>();
  shared[threadIdx.x] = values[threadIdx.x];
  if (!faulty) __syncwarp();
  values[threadIdx.x] = shared[threadIdx.x ^ 1];
}

TEST(Faults, RelianceOnLanesInStep) {
  const ScopedSettings settings({.leading_lanes = 0x55555555});
  EXPECT_EQ(run(swap_lanes_in_step, false), flipped(1));
  EXPECT_NE(run(swap_lanes_in_step, true), flipped(1));
}

__global__ void add_in_each_block(int* values, bool faulty) {
  const int amount = blockIdx.x == 0 ? 5 : -5;
  if (faulty) {
    values[threadIdx.x] += amount;
  } else {
    atomicAdd(&values[threadIdx.x], amount);
  }
}

TEST(Faults, MissingAtomic) {
  expect_caught(add_in_each_block, flipped(0), "race between blocks", 2);
}

// values[0] counts the blocks. Each flips a value, and the last flips both back.
__global__ void hand_over_to_last_block(int* values, bool faulty) {
  if (threadIdx.x > 0) return;
  values[1 + blockIdx.x] ^= 64;
  if (!faulty) __threadfence();
  if (atomicInc(reinterpret_cast<unsigned*>(values), 1) == 0) return;
  __threadfence();
  for (int block = 0; block < 2; ++block) values[1 + block] ^= 64;
}

TEST(Faults, MissingFence) {
  expect_caught(hand_over_to_last_block, flipped(0), "race between blocks", 2);
}

enum class Slip { kOtherCounter, kNoWarpBarrier, kNoBlockBarrier };

// The same hand-over, where other threads than the one that counts write and read.
template <Slip Planted>
__global__ void hand_over_for_others(int* values, bool faulty) {
  const auto slips = [faulty](Slip slip) { return faulty && slip == Planted; };
  if (threadIdx.x == 1) values[2 + blockIdx.x] ^= 64;
  if (!slips(Slip::kNoWarpBarrier)) __syncwarp();
  if (threadIdx.x == 0) {
    __threadfence();
    atomicAdd(values + (slips(Slip::kOtherCounter) ? blockIdx.x : 0), 1);
    __threadfence();
  }
  if (!slips(Slip::kNoBlockBarrier)) __syncthreads();
  if (threadIdx.x == 32 && blockIdx.x == 1) values[2] ^= 64;
}

TEST(Faults, BrokenHandOver) {
  const ScopedSettings settings({.order = Order::kForward});
  for (const Kernel kernel :
       {hand_over_for_others<Slip::kOtherCounter>, hand_over_for_others<Slip::kNoWarpBarrier>,
        hand_over_for_others<Slip::kNoBlockBarrier>}) {
    EXPECT_EQ(run(kernel, false, 2)[2], 2);
    EXPECT_DEATH(run(kernel, true, 2), "race between blocks");
  }
}

__global__ void rewrite_while_others_read(int* values, bool faulty) {
  const int value = values[threadIdx.x ^ 32];
  if (!faulty) __syncthreads();
  values[threadIdx.x] = value ^ 32;
}

TEST(Faults, RaceThatChangesNoValue) {
  expect_caught(rewrite_while_others_read, flipped(0), "race between warps");
}

__global__ void read_own_writes(int* values, bool faulty) {
  values[threadIdx.x] ^= 1;
  __syncthreads();
  int* neighbor = values + (threadIdx.x ^ 1);
  int value = *neighbor;
  // The compiler would merge an __ldg with the load above.
  if (faulty) asm volatile("ld.global.nc.s32 %0, [%1];" : "=r"(value) : "l"(neighbor));
  __syncthreads();
  values[threadIdx.x] = value;
}

TEST(Faults, ReadOnlyCacheOnChangingMemory) { expect_caught(read_own_writes, flipped(0), "__ldg"); }

__global__ void read_shared_unset(int* values, bool faulty) {
  __shared__ int shared[kThreads];
  if (!faulty) shared[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = shared[threadIdx.x ^ 1];
}

TEST(Faults, UninitializedSharedMemory) {
  EXPECT_EQ(run(read_shared_unset, false), flipped(1));
  EXPECT_EQ(run(read_shared_unset, true), std::vector<int>(kThreads, -1));
}

__global__ void copy_through_shared(int* values, bool faulty) {
  int* shared = cuda::dynamic_shared<int>();
  if (threadIdx.x % 4 == 0) cuda::cp_async_16(shared + threadIdx.x, values + threadIdx.x);
  cuda::cp_async_commit();
  if (!faulty) cuda::cp_async_wait<0>();
  __syncthreads();
  values[threadIdx.x] = shared[threadIdx.x];
}

TEST(Faults, MissingCpAsyncWait) {
  EXPECT_EQ(run(copy_through_shared, false), flipped(0));
  EXPECT_EQ(run(copy_through_shared, true), std::vector<int>(kThreads, -1));
}

TEST(Faults, Sm80InstructionOnSm75) {
  const ScopedSettings settings({.compute_capability = 75});
  EXPECT_DEATH(run(copy_through_shared, false), "trap");
}

// The two barriers differ, so that the compiler cannot merge them.
__global__ void branch_around_barrier(int* values, bool faulty) {
  if (faulty && threadIdx.x >= 32) {
    values[threadIdx.x] = __syncthreads_count(1);
  } else {
    __syncthreads();
  }
}

TEST(Faults, DivergentBarrier) {
  expect_caught(branch_around_barrier, flipped(0), "divergent barrier");
}

// Lanes named in a mask may have exited, but may not wait elsewhere.
__global__ void shuffle_in_half_a_warp(int* values, bool faulty) {
  if (threadIdx.x % 32 < 16) {
    values[threadIdx.x] = __shfl_xor_sync(~0U, values[threadIdx.x] ^ 1, 1);
  } else if (!faulty) {
    return;
  }
  __syncthreads();
}

TEST(Faults, ShuffleThatSomeLanesSkip) {
  expect_caught(shuffle_in_half_a_warp, flipped(0), "deadlock");
}

__global__ void spin(int* values, bool faulty) {
  while (static_cast<volatile int*>(values)[faulty ? 0 : 1] == 0) continue;
}

TEST(Faults, EndlessLoop) { expect_caught(spin, flipped(0), "does not end"); }

__global__ void write_past_the_end(int* values, bool faulty) {
  const unsigned index = faulty ? threadIdx.x + 1 : threadIdx.x;
  values[index] = static_cast<int>(index);
}

__global__ void read_before_the_start(int* values, bool faulty) {
  if (threadIdx.x == 0) values[1] = 1 + values[faulty ? -1 : 0];
}

TEST(Faults, GlobalAccessOutOfBounds) {
  expect_caught(write_past_the_end, flipped(0), "out of bounds");
  expect_caught(read_before_the_start, flipped(0), "out of bounds");
}

__global__ void overrun_dynamic_shared(int* /*values*/, bool faulty) {
  cuda::dynamic_shared<int>()[4 * threadIdx.x + (faulty ? 4 : 3)] = 0;
}

__global__ void overrun_static_shared(int* values, bool faulty) {
  __shared__ int shared[kThreads];
  shared[threadIdx.x + (faulty ? 1 : 0)] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = shared[threadIdx.x ^ 1];
}

TEST(Faults, SharedAccessOutOfBounds) {
  expect_caught(overrun_dynamic_shared, flipped(0), "out of bounds of shared");
  expect_caught(overrun_static_shared, flipped(1), "out of bounds of shared");
}

__global__ void read_a_vector(int* values, bool faulty) {
  if (threadIdx.x > 0) return;
  const int4 four = *reinterpret_cast<int4*>(values + (faulty ? 2 : 4));
  values[four.x + four.y + four.z + four.w] = 22;
}

TEST(Faults, MisalignedAccess) { expect_caught(read_a_vector, flipped(0), "misaligned"); }

TEST(Faults, HostReadsDeviceMemory) {
  const DeviceArray<int> values(1);
  EXPECT_DEATH(std::exit(*values.data()), "");
}

void swap_warps_of(int* values) {
  test::require_success(cuda::launch(swap_warps, 1, kThreads, 256, nullptr, values, false));
  cudaDeviceSynchronize();
}

TEST(Faults, KernelReadsMemoryThatIsNotItsOwn) {
  std::vector<int> on_host(kThreads);
  EXPECT_DEATH(swap_warps_of(on_host.data()), "not in device memory");
  int* freed = DeviceArray<int>(kThreads).data();
  EXPECT_DEATH(swap_warps_of(freed), "in freed memory");
  const DeviceArray<int> values(kThreads);
  EXPECT_DEATH((cudaSetDevice(1), swap_warps_of(values.data())), "on another device");
}

__global__ void copy_past_the_end(int* values, bool faulty) {
  int* shared = cuda::dynamic_shared<int>() + 4 * threadIdx.x;
  cuda::cp_async_16(shared, values + kThreads, faulty ? 16 : 0);
}

TEST(Faults, CpAsyncReadsPastTheEnd) {
  expect_caught(copy_past_the_end, flipped(0), "out of bounds");
}

__global__ void use_unknown_instruction(int* /*values*/, bool /*faulty*/) {
  asm volatile("brkpt;");
}

TEST(Faults, UnknownInstruction) {
  EXPECT_DEATH(run(use_unknown_instruction, true), "does not know this instruction.*brkpt");
}

}  // namespace
}  // namespace warpmeans::emulator
