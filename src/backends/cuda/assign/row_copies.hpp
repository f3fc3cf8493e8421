// The screens' centering and scale, and the float16 copy of the rows. Each is made when a `Labeler`
// first asks for it, and then serves all later ones.
#pragma once

#include <cstddef>
#include <memory>

#include "backends/cuda/platform/context.hpp"

namespace warpmeans::cuda {

struct HalfRows;
struct ScreenScaling;

class RowCopies {
 public:
  explicit RowCopies(const Context& context);
  ~RowCopies();
  RowCopies(const RowCopies&) = delete;
  RowCopies& operator=(const RowCopies&) = delete;

  ScreenScaling float_scaling();

  /// The float16 copy, or null if it does not fit with `reserve` bytes to spare.
  const HalfRows* half_rows(std::size_t reserve);

  /// Frees the float16 copy. Whoever was given it must be done with it.
  void drop_half_rows();

 private:
  struct HalfCopy;

  void find_scaling();

  const Context& context_;
  Buffer<double> origin_;
  /// 2 to this power is about a typical row's distance from the origin.
  int spread_exponent_ = 0;
  std::unique_ptr<HalfCopy> half_;
};

}  // namespace warpmeans::cuda
