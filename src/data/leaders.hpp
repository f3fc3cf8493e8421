#pragma once

#include <cstdint>

#include "backends/backend.hpp"
#include "backends/top_rows.hpp"
#include "runtime/ranks.hpp"

namespace warpmeans::core {

/// The leading rows of all ranks, highest first, given each one's own.
inline core::RowList merge_leaders(const Ranks& ranks, const core::TopRows& own) {
  core::TopRows all(own.count());
  for (const auto& [value, row] : ranks.gather(own.entries())) all.offer(row, value);
  return all.rows();
}

}  // namespace warpmeans::core
