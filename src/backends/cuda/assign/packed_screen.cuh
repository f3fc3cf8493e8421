// The host side of `screen_packed`, which a `Labeler` uses for small models such as those of a
// sweep.
#pragma once

#include "backends/cuda/model_set.hpp"
#include "backends/cuda/platform/context.hpp"
#include "kernels/cuda/assign/screens.cuh"
#include "kernels/cuda/assign/tensor_core/packs.hpp"

namespace warpmeans::cuda {

/// Each model must fit a block's shared memory by itself.
class PackedScreen {
 public:
  PackedScreen(const Context& context, const ModelSet& models);

  void label(const Context& context, const Pass& pass, const HalfScreen& screen,
             const Undecided& undecided) const;

 private:
  PackedLayout layout_;
  Buffer<Pack> buffer_;
  Packs packs_;
};

}  // namespace warpmeans::cuda
