#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/backend.hpp"

namespace warpmeans::core {

/// The indices that put `rows` in order.
std::vector<std::size_t> ascending_order(std::span<const std::int64_t> rows);

/// Backend::read_rows without a backend, for any positions of a host matrix or a source.
core::Centers read_scattered_rows(const core::Task& task, std::span<const std::int64_t> positions);

/// The same for Backend::copy_rows.
void copy_scattered_rows(const core::Task& task, std::span<const std::int64_t> positions,
                         std::byte* target);

}  // namespace warpmeans::core
