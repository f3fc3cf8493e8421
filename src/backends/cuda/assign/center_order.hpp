#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace warpmeans::cuda {

/// The labels of `centers`, ordered so that each run of `group` holds neighbors, and so does each
/// run of a power of two of groups. The order affects only time.
std::vector<std::int32_t> order_centers(std::span<const double> centers, int cols, int group);

}  // namespace warpmeans::cuda
