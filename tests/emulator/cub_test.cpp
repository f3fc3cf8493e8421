// Calibration: CUB's sort and scan are known to be right on cards, so they must be right here. They
// use shuffles, votes, atomics and waits between blocks in ways that the library's kernels do not.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "backends/cuda/platform/card.hpp"
#include "backends/cuda/platform/primitives.hpp"
#include "tests/emulator/emulator.hpp"

namespace warpmeans::emulator {
namespace {

class Cub : public testing::TestWithParam<Settings> {
 protected:
  void expect_stable_sort(int count, int key_bits) {
    std::vector<std::uint64_t> keys(count);
    for (std::uint64_t& key : keys) key = random() >> (64 - key_bits);
    std::vector<std::int32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    auto device_keys = context.upload(keys);
    auto device_order = context.upload(order);
    cuda::sort_pairs(context, device_keys.data(), device_order.data(), count, key_bits);

    std::ranges::stable_sort(order, {}, [&](std::int32_t index) { return keys[index]; });
    std::ranges::sort(keys);
    EXPECT_EQ(context.download(device_keys.data(), count), keys) << count;
    EXPECT_EQ(context.download(device_order.data(), count), order) << count;
  }

  ScopedSettings settings{GetParam()};
  std::mt19937_64 random{1};
  core::Memory memory{cuda::pool_allocator(), MemorySpace::device, nullptr};
  core::Monitor monitor{{}};
  cuda::Context context{
      {}, Metric::euclidean, MemorySpace::device, cuda::describe_card(0), nullptr, memory, monitor};
};

// One block sorts the short lists. The long ones take several, which wait for each other.
TEST_P(Cub, Sorts) {
  for (const int count : {1, 777, 30011}) {
    expect_stable_sort(count, 11);
    expect_stable_sort(count, 43);
  }
}

TEST_P(Cub, Scans) {
  for (const int count : {1, 777, 200003}) {
    std::vector<std::int32_t> values(count);
    for (std::int32_t& value : values) value = static_cast<std::int32_t>(random() % 1000) - 400;
    auto on_device = context.upload(values);
    cuda::exclusive_scan(context, on_device.data(), count);
    std::exclusive_scan(values.begin(), values.end(), values.begin(), 0);
    EXPECT_EQ(context.download(on_device.data(), count), values) << count;
  }
}

INSTANTIATE_TEST_SUITE_P(, Cub,
                         testing::Values(Settings{}, Settings{.order = Order::kReverse,
                                                              .leading_lanes = 0x0f0f3355}));

}  // namespace
}  // namespace warpmeans::emulator
