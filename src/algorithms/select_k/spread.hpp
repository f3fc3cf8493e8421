#pragma once

#include <cstdint>
#include <vector>

#include "data/dataset.hpp"

namespace warpmeans::core {

/// How the rows' variance is shared among directions. The shares add up to 1, or are all 0.
struct Spread {
  /// Along the leading principal axes.
  std::vector<double> axes;
  double rest = 0;
  /// Per leading axis, however the rows are turned: about 0 for a Gaussian and -1.2 for a box.
  double excess_kurtosis = 0;
};

/// Estimated from a sample, in serial arithmetic whose bits are the same on every platform.
Spread measure_spread(Dataset& data, std::uint64_t key);

}  // namespace warpmeans::core
