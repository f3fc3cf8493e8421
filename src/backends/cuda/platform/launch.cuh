#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "backends/cuda/platform/context.hpp"
#include "kernels/cuda/launch.cuh"

namespace warpmeans::cuda {

/// Queues `kernel` on the context's stream, or adds it to its chain. Throws DeviceError.
template <class... Params, class... Args>
void launch(const Context& context, void (*kernel)(Params...), dim3 grid, dim3 block,
            std::size_t shared_bytes, Args... args) {
  if (context.chain == nullptr) {
    return check(launch(kernel, grid, block, shared_bytes, context.stream, args...),
                 "to launch a kernel");
  }
  context.chain->extend([&](cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                            std::size_t count) {
    return add_kernel_node(node, graph, after, count, kernel, grid, block, shared_bytes, args...);
  });
}

/// Blocks for a kernel that strides over `items`: enough to cover them or to fill the card.
inline unsigned grid_for(const Context& context, std::int64_t items, int items_per_block,
                         int blocks_per_multiprocessor = 8) {
  const std::int64_t most = std::int64_t{context.card.multiprocessors} * blocks_per_multiprocessor;
  return static_cast<unsigned>(
      std::clamp<std::int64_t>((items + items_per_block - 1) / items_per_block, 1, most));
}

/// Blocks for a kernel that gives each of `models` the same number, to stride over its `items`.
inline unsigned grid_by_model(const Context& context, int models, std::int64_t items,
                              int items_per_block, int blocks_per_multiprocessor = 8) {
  return models * grid_for(context, items, items_per_block, blocks_per_multiprocessor);
}

}  // namespace warpmeans::cuda
