// The last step of an update on every backend: from a cluster's mean to its center.
#pragma once

#include "kernels/common/distance.hpp"
#include "kernels/common/rows.hpp"

namespace warpmeans {

/// Turns `mean` into the new center, in place: unit length for cosine, then the output type.
/// A cosine mean of length 0 has no direction, so that cluster keeps its `previous` center.
WM_SHARED void finish_center(double* mean, const double* previous, const Rows& rows) {
  const double scale = rows.scales != nullptr ? unit_scale(mean, rows.cols) : 1.0;
  for (int col = 0; col < rows.cols; ++col) {
    mean[col] = scale != 0 ? round_to_output(mean[col] * scale, rows.type) : previous[col];
  }
}

}  // namespace warpmeans
