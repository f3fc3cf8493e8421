// Device-wide sort and scan. They are queued on the stream, with scratch from the call's memory.
#pragma once

#include <cstdint>

#include "backends/cuda/platform/context.hpp"

namespace warpmeans::cuda {

/// Sorts `count` pairs in place by the low `key_bits` of their keys, ascending and stably.
/// The scratch is about as large as the pairs.
void sort_pairs(const Context& context, std::uint64_t* keys, std::int32_t* values,
                std::int64_t count, int key_bits = 64);

/// Replaces each value by the sum of those before it.
void exclusive_scan(const Context& context, std::int32_t* values, std::int64_t count);

}  // namespace warpmeans::cuda
