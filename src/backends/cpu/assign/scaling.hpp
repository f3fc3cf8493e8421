#pragma once

#include <vector>

#include "kernels/common/rows.hpp"
#include "kernels/cpu/stage.hpp"

namespace warpmeans::cpu {

/// Centers and scales the bulk of the rows for the screens, from a sample and whatever outliers it
/// holds. A poor scaling costs time, never a result.
class FittedScaling {
 public:
  explicit FittedScaling(const Rows& rows);

  [[nodiscard]] ScreenScaling view() const { return {origin_.data(), origin32_.data(), scale_}; }

 private:
  std::vector<double> origin_;
  std::vector<float> origin32_;
  double scale_ = 1;
};

}  // namespace warpmeans::cpu
