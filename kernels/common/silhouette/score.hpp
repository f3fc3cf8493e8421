// Rousseeuw's silhouette of one row, as all backends compute it.
#pragma once

#include <cstdint>

#include "kernels/common/portable.hpp"

namespace warpmeans {

/// A row's silhouette, from its summed distance to its own cluster and its least mean distance to
/// another. A row alone in its cluster scores 0, and so does 0 / 0.
WM_SHARED double silhouette_score(double own_sum, std::int64_t own_size, double nearest_mean) {
  if (own_size < 2) return 0;
  const double own_mean = own_sum / static_cast<double>(own_size - 1);
  const double larger = own_mean > nearest_mean ? own_mean : nearest_mean;
  return larger > 0 ? (nearest_mean - own_mean) / larger : 0;
}

}  // namespace warpmeans
