// Makes the screens' first copies of the centers, in zeroed memory. Launched once by the `Labeler`.
#pragma once

#include "kernels/cuda/assign/center_copies.cuh"

namespace warpmeans::cuda {

/// One block for each cluster.
static __global__ void __launch_bounds__(block_threads, 2)
    copy_centers(Models models, int cols, FloatScreen floats, HalfScreen halves) {
  const std::int64_t cluster = blockIdx.x;
  const Shape shape = models.shapes[models.model_of(cluster)];
  const auto label = static_cast<int>(cluster - shape.first);
  copy_center(models.centers + cluster * cols, cols, shape, label, floats, halves);

  // Pad the last center tile with centers that no row can prefer.
  if (halves.centers == nullptr || label != 0) return;
  for (int pad = shape.k + thread_rank(); pad < round_up(shape.k, warp_tile); pad += block_size()) {
    halves.terms[shape.first_half + pad] = HalfBound::far_center();
  }
}

}  // namespace warpmeans::cuda
