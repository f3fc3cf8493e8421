// The only file that includes CUB's device-wide algorithms, which are slow to compile.
#include <algorithm>
#include <cstddef>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "backends/cuda/platform/primitives.hpp"

namespace warpmeans::cuda {
namespace {

/// CUB is called twice: for the size of its scratch, and then with it.
template <class Call>
void with_scratch(const Context& context, const char* action, Call call) {
  // CUB would report as its own any error that the caller's code has left for cudaGetLastError.
  const auto checked = [&](void* scratch, std::size_t& bytes) {
    cudaGetLastError();
    check(call(scratch, bytes), action);
  };
  std::size_t bytes = 0;
  checked(nullptr, bytes);
  Buffer<std::byte> scratch = context.memory.take<std::byte>(std::max<std::size_t>(bytes, 1));
  checked(scratch.data(), bytes);
}

}  // namespace

void sort_pairs(const Context& context, std::uint64_t* keys, std::int32_t* values,
                std::int64_t count, int key_bits) {
  if (count == 0 || key_bits == 0) return;
  Buffer<std::uint64_t> spare_keys = context.memory.take<std::uint64_t>(count);
  Buffer<std::int32_t> spare_values = context.memory.take<std::int32_t>(count);
  cub::DoubleBuffer<std::uint64_t> both_keys(keys, spare_keys.data());
  cub::DoubleBuffer<std::int32_t> both_values(values, spare_values.data());
  with_scratch(context, "to sort", [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, both_keys, both_values,
                                           static_cast<int>(count), 0, key_bits, context.stream);
  });
  if (both_keys.Current() != keys) context.copy(keys, both_keys.Current(), count * sizeof *keys);
  if (both_values.Current() != values) {
    context.copy(values, both_values.Current(), count * sizeof *values);
  }
}

void exclusive_scan(const Context& context, std::int32_t* values, std::int64_t count) {
  if (count == 0) return;
  with_scratch(context, "to scan", [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(scratch, bytes, values, values, static_cast<int>(count),
                                         context.stream);
  });
}

}  // namespace warpmeans::cuda
