#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cuda/model_set.hpp"
#include "backends/cuda/platform/context.hpp"
#include "kernels/cuda/assign/screens.cuh"

namespace warpmeans::cuda {

/// What lets the tiles of `screen_half` skip bands of centers: an order of the centers, the rows'
/// floors and anchors, and the list that keeps the rows of neighboring centers together.
class BandState {
 public:
  /// The most bands for each model within the plan, the promised memory and the call's limit, with
  /// `reserve` bytes to spare. 0 if that is too few to be of use.
  static int bands_that_fit(const Context& context, const ModelSet& models, const HalfRows& copy,
                            std::size_t reserve);

  BandState(const Context& context, const ModelSet& models, int most_bands);

  /// Before the screen's first copies of the centers are made.
  void attach(HalfScreen& screen) const;

  /// Queues the kernels that list the open rows of a pass.
  [[nodiscard]] SortedRows sort(const Context& context, const Pass& pass,
                                const HalfScreen& screen) const;

 private:
  void order(const Context& context, const ModelSet& models);

  Bands bands_;
  SortedRows sorted_;
  Buffer<std::int32_t> places_;
  Buffer<std::int32_t> labels_;
  Buffer<BandYield> yields_;
  Buffer<float> drifts_;
  Buffer<unsigned> moves_;
  Buffer<float> paths_;
  Buffer<Anchor> anchors_;
  Buffer<__half> floors_;
  Buffer<SortedRows::Keys> keys_;
  Buffer<std::int32_t> list_;
};

}  // namespace warpmeans::cuda
