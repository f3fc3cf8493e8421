// Counts clusters, and makes the sort keys by which a silhouette pass brings the rows of a cluster
// together. Launched by src/backends/cuda/silhouette/labels.cu.
#pragma once

#include <cstdint>

#include "kernels/common/silhouette/labels.hpp"
#include "kernels/cuda/block_reduce.cuh"

namespace warpmeans::cuda::scoring {
namespace {

/// A grid-stride loop over the indices below `count`.
template <class Body>
__device__ __forceinline__ void for_each_index(std::int64_t count, Body body) {
  for (std::int64_t i = grid_rank(); i < count; i += grid_size()) body(i);
}

__global__ void find_range(const std::int32_t* labels, std::int64_t stride, std::int64_t rows,
                           LabelRange* range) {
  LabelRange own;
  for_each_index(
      rows, [&](std::int64_t row) { own.include({labels[row * stride], labels[row * stride]}); });
  own = block_reduce(own, [](LabelRange a, LabelRange b) {
    a.include(b);
    return a;
  });
  if (thread_rank() != 0) return;
  atomicMin(&range->lowest, own.lowest);
  atomicMax(&range->highest, own.highest);
}

/// Adds to the sizes of labeling `blockIdx.y`.
__global__ void count_sizes(const NumberedClusters* labelings, std::int64_t rows) {
  __shared__ std::int32_t sizes[max_pass_slots];
  const NumberedClusters clusters = labelings[blockIdx.y];
  const auto count = static_cast<unsigned>(clusters.count);
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) sizes[i] = 0;
  __syncthreads();
  for_each_index(rows, [&](std::int64_t row) { atomicAdd(&sizes[clusters.of(row)], 1); });
  __syncthreads();
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x)
    atomicAdd(&clusters.sizes[i], sizes[i]);
}

/// Copies the labels of the listed `rows`, or of the first `count` if there is no list.
__global__ void gather_labels(const std::int32_t* labels, std::int64_t stride,
                              const std::int64_t* rows, std::int64_t count, std::int32_t* copy) {
  for_each_index(
      count, [&](std::int64_t i) { copy[i] = labels[(rows != nullptr ? rows[i] : i) * stride]; });
}

__global__ void number_chosen(const std::int32_t* labels, std::int64_t stride, std::int64_t rows,
                              const std::int32_t* chosen, std::int32_t count,
                              std::int32_t* numbers) {
  for_each_index(rows, [&](std::int64_t row) {
    numbers[row] = place_among(chosen, count, labels[row * stride]);
  });
}

__global__ void number_rows(std::int32_t* order, std::int64_t rows) {
  for_each_index(rows, [&](std::int64_t row) { order[row] = static_cast<std::int32_t>(row); });
}

/// Each key is a number whose digits are the row's clusters.
__global__ void make_tuple_keys(const NumberedClusters* labelings, int labeling_count,
                                const std::int32_t* order, std::int64_t count,
                                std::uint64_t* keys) {
  for_each_index(count, [&](std::int64_t i) {
    std::uint64_t key = 0;
    for (int labeling = 0; labeling < labeling_count; ++labeling) {
      key = key * labelings[labeling].count + labelings[labeling].of(order[i]);
    }
    keys[i] = key;
  });
}

}  // namespace
}  // namespace warpmeans::cuda::scoring
