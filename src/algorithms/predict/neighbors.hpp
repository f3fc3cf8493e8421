// Nearest neighbors among small tables on the host. Finding them is labeling, which backends do
// fast and with the same bits.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/dataset.hpp"
#include "kernels/common/distance.hpp"

namespace warpmeans::core {

/// The nearest of `centers` to each of `points`, by Euclidean distance. Both have the columns of
/// `data`, whose call the work is part of.
std::vector<Nearest> nearest_centers(Dataset& data, std::span<const double> points,
                                     const Centers& centers);

/// For each of two or more `points`, the nearest of the others.
std::vector<Nearest> nearest_others(Dataset& data, std::span<const double> points);

}  // namespace warpmeans::core
