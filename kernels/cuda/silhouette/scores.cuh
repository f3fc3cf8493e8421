// Turns finished cluster sums into silhouettes. layout.cuh has the overview.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/common/silhouette/score.hpp"
#include "kernels/cuda/block_reduce.cuh"
#include "kernels/cuda/silhouette/layout.cuh"

namespace warpmeans::cuda::scoring {

/// Folds the finished sums of clusters `first` to `end` - 1 into the running scores, and clears
/// their slots. Grid: groups x labelings x splits of the clusters, a thread per scored row.
template <class Real>
__global__ void close_clusters(PassView pass, QueryChunk<Real> queries, std::int32_t first,
                               std::int32_t end) {
  const int labeling = static_cast<int>(blockIdx.y);
  const NumberedClusters clusters = pass.labelings[labeling];
  RunningScore& running = queries.running_of(pass, blockIdx.x, labeling)[threadIdx.x];
  double nearest = INFINITY;
  for (unsigned next = first + blockIdx.z; next < static_cast<unsigned>(min(end, clusters.count));
       next += gridDim.z) {
    const int cluster = static_cast<int>(next);
    double& sum = queries.slot_sums(pass, blockIdx.x, pass.slot(clusters, cluster))[threadIdx.x];
    if (cluster == running.cluster) {
      running.own_sum = sum;
    } else if (clusters.sizes[cluster] > 0) {
      nearest = fmin(nearest, sum / clusters.sizes[cluster]);
    }
    sum = 0;
  }
  atomicMin(&running.nearest_bits, cast_bits<unsigned long long>(nearest));
}

/// Moves the query chunk's sums into `totals`, slots x queries. Grid: groups x slots, a thread per
/// query.
template <class Real>
__global__ void add_to_totals(PassView pass, QueryChunk<Real> queries, double* totals) {
  const Group group = queries.groups[blockIdx.x];
  const int own = thread_rank();
  const int slot = static_cast<int>(blockIdx.y);
  double& sum = queries.slot_sums(pass, blockIdx.x, slot)[own];
  if (own < group.size) totals[slot * pass.scored.count + group.first + own] += sum;
  sum = 0;
}

/// Adds the query chunk's mirrored sums to the rows after it. Grid: tiles, a thread per row.
template <class Real>
__global__ void inherit(PassView pass, QueryChunk<Real> queries, DataChunk<Real> data) {
  const std::int64_t offset = std::int64_t{blockIdx.x} * tile_rows + threadIdx.x;
  const std::int64_t place = data.first + offset;
  if (offset >= data.size || place < queries.end) return;
  InheritedSums heir =
      queries.groups[0].first > 0 ? pass.inherited[place] : InheritedSums{0, INFINITY};
  for (int group = 0; group < queries.group_count; ++group) {
    heir.open_sum += data.mirrored_at(blockIdx.x, group, queries.group_count)[threadIdx.x];
    const std::int32_t size = queries.groups[group].closes;
    if (size > 0) heir = {0, fmin(heir.nearest_mean, heir.open_sum / size)};
  }
  pass.inherited[place] = heir;
}

/// The members of the sample that need float64.
struct Untrusted {
  std::int32_t* members;
  int* count;
};

/// Writes the silhouettes. Grid: groups, a thread per scored row. With no list for them, no row is
/// untrusted.
template <class Real>
__global__ void record(PassView pass, QueryChunk<Real> queries, Output* outputs,
                       Untrusted untrusted) {
  const Group group = queries.groups[blockIdx.x];
  bool stands = thread_rank() < group.size;
  const std::int32_t index = group.first + (stands ? thread_rank() : 0);

  // List the rows whose float32 sums are not accurate enough, for a float64 pass.
  if (stands && untrusted.members != nullptr) {
    const double norm = pass.scaling.norm(pass.rows, pass.scored_row(index), pass.metric);
    for (int labeling = 0; labeling < pass.labeling_count && stands; ++labeling) {
      const RunningScore last = queries.running_of(pass, blockIdx.x, labeling)[threadIdx.x];
      stands = trusted(last.own_sum, pass.labelings[labeling].sizes[last.cluster],
                       cast_bits<double>(last.nearest_bits), norm);
    }
    if (!stands) untrusted.members[atomicAdd(untrusted.count, 1)] = pass.member(index);
  }
  for (int labeling = 0; labeling < pass.labeling_count; ++labeling) {
    // Score the others, and add them to the labeling's totals.
    Output& output = outputs[labeling];
    double sum = 0;
    if (stands) {
      const RunningScore last = queries.running_of(pass, blockIdx.x, labeling)[threadIdx.x];
      sum = silhouette_score(last.own_sum, pass.labelings[labeling].sizes[last.cluster],
                             cast_bits<double>(last.nearest_bits));
      if (output.scores != nullptr) output.scores[pass.member(index)] = sum;
    }
    const double squares = block_sum(sum * sum);
    sum = block_sum(sum);
    if (thread_rank() == 0) {
      atomicAdd(&output.sum, sum);
      atomicAdd(&output.sum_of_squares, squares);
    }
  }
}

}  // namespace warpmeans::cuda::scoring
