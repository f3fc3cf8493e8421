// Packs a query chunk and a data chunk for `add_tile`, and plans how each tile's distances are
// summed by cluster. layout.cuh has the overview.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/cuda/silhouette/layout.cuh"

namespace warpmeans::cuda::scoring {

/// Writes a row's columns `stride` apart. They are split among the blocks along y.
template <class Real>
__device__ __forceinline__ void pack_row(const PassView& pass, const Rows& rows, std::int64_t row,
                                         Real* out, int stride) {
  const int share = (pass.padded_cols - 1) / static_cast<int>(gridDim.y) + 1;
  const int first = static_cast<int>(blockIdx.y) * share;
#pragma unroll 1
  for (int col = first; col < min(pass.padded_cols, first + share); ++col) {
    const double value = col < rows.cols ? pass.scaling.apply(rows.value(row, col), col) : 0;
    out[std::int64_t{col} * stride] = static_cast<Real>(value);
  }
}

/// Grid: groups x splits of the columns, a thread per scored row. Spare threads repeat the last
/// row.
template <class Real>
__global__ void start_queries(PassView pass, QueryChunk<Real> queries) {
  const int own = thread_rank();
  const std::int64_t group = blockIdx.x;
  const std::int32_t index = queries.groups[group].first + min(own, queries.groups[group].size - 1);
  const std::int64_t row = pass.scored_row(index);
  Real* values = queries.values + group * pass.padded_cols * group_rows<Real>;
  pack_row(pass, pass.scored, row, values + own % strip_lanes * lane_rows<Real> + own / strip_lanes,
           group_rows<Real>);
  if (blockIdx.y != 0 || queries.running_scores == nullptr) return;

  // Start each row's running scores, from what it has inherited if the pass mirrors.
  InheritedSums start{0, INFINITY};
  if (pass.inherited != nullptr && queries.groups[0].first > 0) {
    start = pass.inherited[index];
    const int open = pass.labelings[0].of(pass.order[queries.groups[0].first]);
    queries.slot_sums(pass, group, pass.slot(pass.labelings[0], open))[own] = start.open_sum;
  }
  for (int labeling = 0; labeling < pass.labeling_count; ++labeling) {
    queries.running_of(pass, group, labeling)[own] = {
        0, cast_bits<unsigned long long>(start.nearest_mean), pass.labelings[labeling].of(row)};
  }
}

/// The row at a place of tile `blockIdx.x`. Places past the end repeat the last row.
template <class Real>
__device__ __forceinline__ std::int32_t tile_row(const PassView& pass, const DataChunk<Real>& data,
                                                 int place) {
  return pass
      .order[data.first + min(static_cast<int>(blockIdx.x) * tile_rows + place, data.size - 1)];
}

/// Grid: tiles x splits of the columns, a thread per row.
template <class Real>
__global__ void pack_tiles(PassView pass, DataChunk<Real> data) {
  Real* values = data.values + std::int64_t{blockIdx.x} * pass.padded_cols * tile_rows;
  pack_row(pass, pass.rows, tile_row(pass, data, thread_rank()), values + threadIdx.x, tile_rows);
}

inline constexpr int tile_warps = tile_rows / 32;

/// One warp writes the terms of one labeling, a cluster at a time. slots[i] belongs to row
/// 32 i + lane, and is -1 unless a run starts there.
__device__ __forceinline__ void write_terms(int (&slots)[tile_warps], int* term_count,
                                            TermHeader* headers, std::uint8_t* runs) {
  const int lane = lane_rank();
  while (true) {
    // Pick a slot that some lane still has.
    const int pending = max(max(slots[0], slots[1]), max(slots[2], slots[3]));
    const unsigned waiting = __ballot_sync(all_lanes, pending >= 0);
    if (waiting == 0) return;
    const int slot = __shfl_sync(all_lanes, pending, __ffs(static_cast<int>(waiting)) - 1);

    // Rank the runs of that slot.
    int ranks[tile_warps];
    int count = 0;
#pragma unroll
    for (int i = 0; i < tile_warps; ++i) {
      const unsigned alike = __ballot_sync(all_lanes, slots[i] == slot);
      ranks[i] = count + __popc(alike & ((1U << lane) - 1));
      count += __popc(alike);
    }

    // Reserve its terms, and write their headers, padding and runs.
    const int terms = (count + term_runs - 1) / term_runs;
    const int first = __shfl_sync(all_lanes, lane == 0 ? atomicAdd(term_count, terms) : 0, 0);
    if (lane < terms) {
      headers[first + lane] = {
          static_cast<std::uint16_t>(slot),
          static_cast<std::uint16_t>(min(term_runs, count - lane * term_runs))};
    }
    if (count + lane < terms * term_runs) runs[first * term_runs + count + lane] = tile_rows;
#pragma unroll
    for (int i = 0; i < tile_warps; ++i) {
      if (slots[i] != slot) continue;
      runs[first * term_runs + ranks[i]] = static_cast<std::uint8_t>(32 * i + lane);
      slots[i] = -1;
    }
  }
}

/// Finds each tile's runs and terms. Grid: tiles, a thread per row.
template <class Real>
__global__ void plan_tiles(PassView pass, DataChunk<Real> data) {
  __shared__ std::int32_t heads[tile_rows];
  __shared__ int term_count;
  const int place = thread_rank();
  const std::int64_t tile = blockIdx.x;
  const bool present = tile * tile_rows + place < data.size;
  const std::int32_t row = tile_row(pass, data, place);

  // A row continues the run before it if they agree in every labeling.
  bool joins = present && place % strip_rows != 0;
  for (int labeling = 0; labeling < pass.labeling_count; ++labeling) {
    const int cluster = pass.labelings[labeling].of(row);
    joins &= __shfl_up_sync(all_lanes, cluster, 1) == cluster;
  }
  const unsigned joined = __ballot_sync(all_lanes, joins);
  if (place % 32 == 0) data.plans[tile].joined[place / 32] = joined;
  heads[place] = present && !joins ? row : -1;
  if (place == 0) term_count = 0;
  __syncthreads();

  // Each warp writes the terms of every fourth labeling.
  for (int labeling = place / 32; labeling < pass.labeling_count; labeling += tile_warps) {
    const NumberedClusters clusters = pass.labelings[labeling];
    int slots[tile_warps];
#pragma unroll
    for (int i = 0; i < tile_warps; ++i) {
      const std::int32_t head = heads[32 * i + place % 32];
      slots[i] = head >= 0 ? pass.slot(clusters, clusters.of(head)) : -1;
    }
    write_terms(slots, &term_count, data.headers + tile * data.max_terms,
                reinterpret_cast<std::uint8_t*>(data.runs + tile * data.max_terms));
  }
  __syncthreads();
  if (place == 0) data.plans[tile].terms = term_count;
}

}  // namespace warpmeans::cuda::scoring
