// Decides the rows for which the float16 screen left two centers: two canonical distances each.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/screens.cuh"
#include "kernels/cuda/subwarp.cuh"

namespace warpmeans::cuda {

__device__ __forceinline__ void confirm_pairs(const Pass& pass, const Undecided& undecided,
                                              const BlockCoord& coord, unsigned count) {
  const Subwarp subwarp(pass.rows.cols);
  const std::int64_t first_cluster = pass.models.shapes[coord.model].first;
  for (unsigned entry = coord.block * subwarp.per_block() + subwarp.in_block(); entry < count;
       entry += coord.blocks * subwarp.per_block()) {
    const Pair pair = undecided.pairs[std::int64_t{coord.model} * undecided.pair_capacity + entry];
    Nearest best{0, INFINITY};
#pragma unroll 1
    for (int turn = 0; turn < 2; ++turn) {
      const int label =
          turn == 0 ? min(pair.labels[0], pair.labels[1]) : max(pair.labels[0], pair.labels[1]);
      const double distance = subwarp.row_to(
          pass.rows, pair.row, pass.models.centers + (first_cluster + label) * pass.rows.cols);
      if (distance < best.distance) best = {label, distance};
    }
    if (!subwarp.is_leader()) continue;
    ModelLabels(pass, coord.model).assign(pair.row, best.label, 0);
    if (pass.tally != nullptr) atomicAdd(&pass.tally->distances, 2);
  }
}

}  // namespace warpmeans::cuda
