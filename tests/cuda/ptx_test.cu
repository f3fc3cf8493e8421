// Each wrapper of ptx.cuh, and the warp intrinsics, against plain arithmetic. On a card this tests
// the PTX; under the emulator, the models. Passing both shows that they agree.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/ptx.cuh"
#include "tests/cuda/device_support.hpp"

namespace warpmeans::cuda {
namespace {

using test::DeviceArray;

constexpr unsigned kFullMask = ~0U;

using Ptx = test::DeviceTest;

int device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  test::require_success(cudaDeviceGetAttribute(&value, attribute, 0));
  return value;
}

class Sm80Ptx : public test::DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    if (device_attribute(cudaDevAttrComputeCapabilityMajor) < 8) GTEST_SKIP() << "needs sm_80";
  }
};

template <class T>
std::vector<T> sequence(int size, T first) {
  std::vector<T> values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

__global__ void reverse_through_shared(int* values, int count) {
  int* shared = dynamic_shared<int>();
  for (int i = threadIdx.x; i < count; i += blockDim.x) shared[i] = values[i];
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] = shared[count - 1 - i];
}

TEST_F(Ptx, LaunchGrantsAllSharedMemoryAndNoMore) {
  const int bytes = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  const int count = bytes / 4;
  std::vector<int> expected = sequence(count, 0);
  const DeviceArray values(expected);
  ASSERT_EQ(launch(reverse_through_shared, 1, 96, bytes, nullptr, values.data(), count),
            cudaSuccess);
  std::reverse(expected.begin(), expected.end());
  EXPECT_EQ(values.to_host(), expected);

  EXPECT_NE(launch(reverse_through_shared, 1, 96, bytes + 4, nullptr, values.data(), count),
            cudaSuccess);
  EXPECT_NE(cudaGetLastError(), cudaSuccess);
}

// Thread t copies t bytes of its chunk, then the whole chunk in a second group.
__global__ void copy_prefixes(const uint4* source, uint4* prefixes, uint4* wholes) {
  const int t = threadIdx.x;
  uint4* shared = dynamic_shared<uint4>() + 2 * t;
  cp_async_16(shared, source + t, t);
  cp_async_commit();
  cp_async_16(shared + 1, source + t);
  cp_async_commit();
  cp_async_wait<1>();
  prefixes[t] = shared[0];
  cp_async_wait<0>();
  wholes[t] = shared[1];
}

TEST_F(Sm80Ptx, CpAsyncFillsWithZerosAndLandsByGroup) {
  constexpr int kChunks = 17;
  constexpr int kBytes = 16 * kChunks;
  const std::vector<std::uint8_t> bytes = sequence<std::uint8_t>(kBytes, 1);
  const DeviceArray source(bytes);
  const DeviceArray<std::uint8_t> prefixes(kBytes);
  const DeviceArray<std::uint8_t> wholes(kBytes);
  const auto chunks = [](const auto& array) { return reinterpret_cast<uint4*>(array.data()); };
  ASSERT_EQ(launch(copy_prefixes, 1, kChunks, 2 * kBytes, nullptr, chunks(source), chunks(prefixes),
                   chunks(wholes)),
            cudaSuccess);
  std::vector<std::uint8_t> expected(kBytes);
  for (int i = 0; i < kBytes; ++i) expected[i] = i % 16 < i / 16 ? bytes[i] : 0;
  EXPECT_EQ(prefixes.to_host(), expected);
  EXPECT_EQ(wholes.to_host(), bytes);
}

// Shared memory holds its own indices, and lane i names row 31 - i.
__global__ void load_matrices(std::uint32_t* fragments) {
  const int lane = threadIdx.x;
  auto* shared = dynamic_shared<std::uint16_t>();
  for (int i = 8 * lane; i < 8 * lane + 8; ++i) shared[i] = static_cast<std::uint16_t>(i);
  __syncwarp();
  std::uint32_t fragment[4];
  ldmatrix_x4(fragment, shared + 8 * (31 - lane));
  for (int matrix = 0; matrix < 4; ++matrix) fragments[4 * lane + matrix] = fragment[matrix];
}

TEST_F(Ptx, LdmatrixDealsRowsToLanes) {
  const DeviceArray<std::uint32_t> fragments(128);
  ASSERT_EQ(launch(load_matrices, 1, 32, 512, nullptr, fragments.data()), cudaSuccess);
  std::vector<std::uint32_t> expected;
  for (std::uint32_t lane = 0; lane < 32; ++lane) {
    for (std::uint32_t matrix = 0; matrix < 4; ++matrix) {
      const std::uint32_t first = 8 * (31 - (8 * matrix + lane / 4)) + 2 * (lane % 4);
      expected.push_back(first | (first + 1) << 16);
    }
  }
  EXPECT_EQ(fragments.to_host(), expected);
}

// One product a block. A is 16x16 and C is 16x8, by rows; B is stored as its 8 columns.
__global__ void multiply_tiles(const __half* a, const __half* b, float* c) {
  const int g = threadIdx.x / 4;
  const int t = threadIdx.x % 4;
  const auto* a_pairs = reinterpret_cast<const std::uint32_t*>(a + 256 * blockIdx.x) + 8 * g + t;
  const auto* b_pairs = reinterpret_cast<const std::uint32_t*>(b + 128 * blockIdx.x) + 8 * g + t;
  float* own = c + 128 * blockIdx.x + 8 * g + 2 * t;
  const std::uint32_t a_fragment[4] = {a_pairs[0], a_pairs[64], a_pairs[4], a_pairs[68]};
  float sums[4] = {own[0], own[1], own[64], own[65]};
  mma_m16n8k16(sums, a_fragment, b_pairs[0], b_pairs[4]);
  for (int i = 0; i < 4; ++i) own[64 * (i / 2) + i % 2] = sums[i];
}

struct Range {
  double low = 0;
  double high = 0;

  void add(double value) {
    ASSERT_FALSE(std::isnan(value));
    low = std::min(low, value);
    high = std::max(high, value);
  }
};

// `errors` are in units of the allowance. The emulator must also use nearly all of it, both ways.
void expect_within_allowance(const Range& errors) {
  EXPECT_GE(errors.low, -1);
  EXPECT_LE(errors.high, 1);
  if (!test::is_emulated()) return;
  EXPECT_LT(errors.low, -0.9);
  EXPECT_GT(errors.high, 0.9);
}

// Multiplies tiles drawn from `operand` onto accumulators drawn from `accumulator`.
template <class Operand, class Accumulator>
Range mma_errors(Operand operand, Accumulator accumulator) {
  constexpr int kTiles = 64;
  std::vector<__half> a(256 * kTiles);
  std::vector<__half> b(128 * kTiles);
  std::vector<float> c(128 * kTiles);
  std::generate(a.begin(), a.end(), [&] { return __float2half(operand()); });
  std::generate(b.begin(), b.end(), [&] { return __float2half(operand()); });
  std::generate(c.begin(), c.end(), accumulator);
  const DeviceArray device_a(a);
  const DeviceArray device_b(b);
  const DeviceArray device_c(c);
  test::require_success(launch(multiply_tiles, kTiles, 32, 0, nullptr, device_a.data(),
                               device_b.data(), device_c.data()));
  const std::vector<float> results = device_c.to_host();

  const auto magnitude = [](double x) { return x == 0 ? 0 : std::max(std::abs(x), 0x1p-14); };
  Range errors;
  for (int i = 0; i < 128 * kTiles; ++i) {
    double exact = c[i];
    double scale = std::abs(c[i]);
    for (int k = 0; k < 16; ++k) {
      const double x = __half2float(a[16 * (i / 8) + k]);
      const double y = __half2float(b[128 * (i / 128) + 16 * (i % 8) + k]);
      exact += x * y;
      scale += magnitude(x) * magnitude(y);
    }
    errors.add((results[i] - exact) / (kMmaRelativeError * scale));
  }
  return errors;
}

TEST_F(Sm80Ptx, MmaErrsWithinItsAllowance) {
  std::mt19937 generator(1);
  const auto draw = [&](float low, float high, int min_exponent, int max_exponent) {
    return [=, &generator] {
      const float value = std::uniform_real_distribution(low, high)(generator);
      return std::ldexp(value,
                        std::uniform_int_distribution(min_exponent, max_exponent)(generator));
    };
  };
  const auto zero = [] { return 0.0f; };
  {
    SCOPED_TRACE("terms that cancel");
    expect_within_allowance(mma_errors(draw(-1, 1, 0, 0), zero));
  }
  {
    SCOPED_TRACE("terms of one sign, whose truncations add up, on a large accumulator");
    expect_within_allowance(mma_errors(draw(1, 2, -8, 0), draw(1, 2, 0, 12)));
  }
  {
    SCOPED_TRACE("the whole range of exponents");
    expect_within_allowance(mma_errors(draw(-1, 1, -24, 15), draw(-1, 1, -40, 30)));
  }
  {
    SCOPED_TRACE("subnormal operands");
    expect_within_allowance(mma_errors(draw(1, 2, -24, -13), zero));
  }
}

__global__ void take_roots(float* values) {
  float& value = values[blockIdx.x * blockDim.x + threadIdx.x];
  value = sqrt_approx(value);
}

TEST_F(Ptx, SqrtApproxErrsWithinItsAllowance) {
  std::mt19937 generator(2);
  std::vector<float> squares(4096);
  for (float& square : squares) {
    square = std::exp2(std::uniform_real_distribution(-125.0f, 127.0f)(generator));
  }
  squares[0] = 0x1p-130f;
  const DeviceArray values(squares);
  ASSERT_EQ(launch(take_roots, 64, 64, 0, nullptr, values.data()), cudaSuccess);
  const std::vector<float> roots = values.to_host();
  EXPECT_EQ(roots[0], 0);
  Range errors;
  for (std::size_t i = 1; i < squares.size(); ++i) {
    errors.add((roots[i] / std::sqrt(double{squares[i]}) - 1) / kSqrtRelativeError);
  }
  expect_within_allowance(errors);
}

constexpr int kMeetings = 12;

__global__ void meet(unsigned* results) {
  const unsigned lane = threadIdx.x % 32;
  unsigned* own = results + kMeetings * threadIdx.x;
  own[0] = __shfl_sync(kFullMask, lane, 11, 8);
  own[1] = __shfl_xor_sync(kFullMask, lane, 5);
  own[2] = __shfl_down_sync(kFullMask, lane, 3, 16);
  own[3] = __shfl_up_sync(kFullMask, lane, 3, 16);
  own[4] = __ballot_sync(kFullMask, lane % 2);
  own[5] = __any_sync(kFullMask, threadIdx.x == 40) != 0;
  own[6] = __all_sync(kFullMask, threadIdx.x != 40) != 0;
  own[7] = __match_any_sync(kFullMask, lane % 4);
  own[8] = __shfl_sync(lane < 16 ? 0xffffU : 0xffff0000U, lane, 0, 16);
  own[9] = __syncthreads_count(lane < 5);
  own[10] = __syncthreads_or(threadIdx.x == 40) != 0;
  own[11] = __syncthreads_and(threadIdx.x != 40) + 2 * (__syncthreads_and(1) != 0);
}

TEST_F(Ptx, ShufflesVotesAndBarriersReturnWhatCudaDefines) {
  const DeviceArray<unsigned> results(64 * kMeetings);
  ASSERT_EQ(launch(meet, 1, 64, 0, nullptr, results.data()), cudaSuccess);
  std::vector<unsigned> expected;
  for (unsigned thread = 0; thread < 64; ++thread) {
    const unsigned lane = thread % 32;
    expected.insert(expected.end(),
                    {lane / 8 * 8 + 3, lane ^ 5, lane % 16 < 13 ? lane + 3 : lane,
                     lane % 16 >= 3 ? lane - 3 : lane, 0xaaaaaaaaU, thread / 32, 1 - thread / 32,
                     0x11111111U << lane % 4, lane / 16 * 16, 10, 1, 2});
  }
  EXPECT_EQ(results.to_host(), expected);
}

__global__ void reduce_and_permute(int* results) {
  const int lane = static_cast<int>(threadIdx.x);
  int* own = results + 4 * lane;
#if __CUDA_ARCH__ >= 800
  own[0] = __reduce_add_sync(kFullMask, lane - 20);
  own[1] = __reduce_min_sync(lane < 16 ? 0xffffU : 0xffff0000U, lane - 20);
  own[2] = static_cast<int>(__reduce_max_sync(kFullMask, static_cast<unsigned>(lane - 20)));
#endif
  own[3] = static_cast<int>(__byte_perm(0x33221100, 0x77665544, 0x7030 + lane % 8));
}

TEST_F(Sm80Ptx, ReductionsAndPermutationsReturnWhatCudaDefines) {
  const DeviceArray<int> results(4 * 32);
  ASSERT_EQ(launch(reduce_and_permute, 1, 32, 0, nullptr, results.data()), cudaSuccess);
  std::vector<int> expected;
  for (int lane = 0; lane < 32; ++lane) {
    expected.insert(expected.end(),
                    {-144, lane < 16 ? -20 : -4, -1, 0x77003300 + 0x11 * (lane % 8)});
  }
  EXPECT_EQ(results.to_host(), expected);
}

}  // namespace
}  // namespace warpmeans::cuda
