#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace warpmeans::cuda {

/// The labels of `centers`, ordered so that each run of `center_tile` holds neighbors, and so does
/// each run of a power of two of center tiles. The order affects only time.
std::vector<std::int32_t> order_centers(std::span<const double> centers, int cols, int center_tile);

}  // namespace warpmeans::cuda
