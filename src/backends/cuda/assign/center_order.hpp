// Groups the starting centers for `YinyangState`, by recursive bisection on the host.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace warpmeans::cuda {

/// The labels of `centers`, ordered so that each aligned run of `center_tile` times a power of two
/// holds neighbors. The order affects only time.
std::vector<std::int32_t> order_centers(std::span<const double> centers, int cols, int center_tile);

}  // namespace warpmeans::cuda
