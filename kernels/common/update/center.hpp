// The last step of an update on every backend: from a cluster's mean to its center.
#pragma once

#include "kernels/common/distance.hpp"
#include "kernels/common/rows.hpp"

namespace warpmeans {

struct CenterFormat {
  int cols;
  /// Of the rows, which decides how centers are rounded.
  ElementType type;
  /// For cosine.
  bool unit_length;
};

/// Turns `mean` into the new center, in place: unit length for cosine, then the output type.
/// A cosine mean of length 0 has no direction, so that cluster keeps its `previous` center.
WM_SHARED void finish_center(double* mean, const double* previous, CenterFormat format) {
  const double scale = format.unit_length ? unit_scale(mean, format.cols) : 1.0;
  for (int col = 0; col < format.cols; ++col) {
    mean[col] = scale != 0 ? round_to_output(mean[col] * scale, format.type) : previous[col];
  }
}

}  // namespace warpmeans
