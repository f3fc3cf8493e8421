// Moves the rows that the host has chosen into empty clusters. Launched by
// src/backends/cuda/assign/assigner.cu.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/screens.cuh"

namespace warpmeans::cuda {

/// Gives rows[i] the label clusters[i], for `accumulate` to pick up.
static __global__ void __launch_bounds__(block_threads)
    refill_clusters(Pass pass, int model, const std::int64_t* rows, const std::int32_t* clusters,
                    std::int64_t count) {
  for (std::int64_t i = grid_rank(); i < count; i += grid_size()) {
    ModelLabels(pass, model).assign(rows[i], clusters[i], NAN);
  }
}

}  // namespace warpmeans::cuda
