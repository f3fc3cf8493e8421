// The main silhouette kernel: the distances from one group to one tile, by direct differences,
// summed by cluster without leaving the chip. layout.cuh has the overview.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/cuda/silhouette/layout.cuh"

namespace warpmeans::cuda::scoring {

inline constexpr int tile_strips = tile_rows / strip_rows;
inline constexpr int tile_threads = tile_strips * strip_lanes;

// The error of a float32 mean, in units of u: a square is rounded as a difference (2) and at most
// 33 times among its 32 columns, since what the total drops is carried into the next 32; the total
// adds 1. A root halves that and adds 4. A run adds 7 and a term 6, or a mirrored sum 7. The rest
// is float64. That is 49 at most.
inline constexpr int carry_cols = 2 * chunk_cols;

/// One 16-byte load or store.
template <class Real>
struct __align__(16) Packet {
  Real at[lane_rows<Real>];

  __device__ Packet& operator+=(const Packet& other) {
#pragma unroll
    for (int i = 0; i < lane_rows<Real>; ++i) at[i] += other.at[i];
    return *this;
  }
};

template <class Real>
struct TileMemory {
  Packet<Real> group[chunk_cols][strip_lanes];
  Packet<Real> tile[chunk_cols][tile_rows / lane_rows<Real>];
  /// By tile row, and then zeros for a term's padding.
  Packet<Real> distances[tile_rows + 1][strip_lanes];
};
static_assert(sizeof(TileMemory<double>) <= 64 << 10, "sm_75 has no more");

/// A thread's distances: one strip against one lane's scored rows.
template <class Real>
using Strip = Packet<Real>[strip_rows];

template <bool manhattan, class Real>
__device__ __forceinline__ void add_column(Strip<Real>& sums, Packet<Real> scored,
                                           const Packet<Real>* strip) {
  constexpr int width = lane_rows<Real>;
#pragma unroll
  for (int part = 0; part < strip_rows / width; ++part) {
    const Packet<Real> values = strip[part];
#pragma unroll
    for (int pair = 0; pair < width * width; ++pair) {
      const Real difference = scored.at[pair % width] - values.at[pair / width];
      Real& sum = sums[part * width + pair / width].at[pair % width];
      sum = manhattan ? sum + fabs(difference) : fma(difference, difference, sum);
    }
  }
}

/// Kahan's compensated sum: moves `sum` into `total`, except for what the addition drops.
template <class Real>
__device__ __forceinline__ void carry(Packet<Real>& sum, Packet<Real>& total, bool first) {
  const Packet<Real> before = first ? Packet<Real>{} : total;
  Packet<Real> after = before;
  total = after += sum;
#pragma unroll
  for (int i = 0; i < lane_rows<Real>; ++i) sum.at[i] -= after.at[i] - before.at[i];
}

/// Copies up to `most` packets to shared memory.
template <int most, class Real>
__device__ __forceinline__ void stage(void* target, const Real* source, int count) {
#pragma unroll
  for (int turn = 0; turn < most / tile_threads; ++turn) {
    const int i = turn * tile_threads + thread_rank();
    if (i < count)
      static_cast<Packet<Real>*>(target)[i] = reinterpret_cast<const Packet<Real>*>(source)[i];
  }
}

/// Adds the squared or absolute differences of all columns to `sums`.
template <bool manhattan, class Real>
__device__ __forceinline__ void measure(Strip<Real>& sums, TileMemory<Real>& memory,
                                        const Real* group, const Real* tile, int cols, int strip,
                                        int lane) {
  constexpr int tile_packets = tile_rows / lane_rows<Real>;
  for (int first = 0;;) {
    const int count = min(chunk_cols, cols - first);
    stage<chunk_cols * strip_lanes>(memory.group, group + first * group_rows<Real>,
                                    count * strip_lanes);
    stage<chunk_cols * tile_packets>(memory.tile, tile + first * tile_rows, count * tile_packets);
    __syncthreads();
#pragma unroll
    for (int col = 0; col < chunk_cols; col += col_multiple) {
      if (col > 0 && col >= count) break;
#pragma unroll
      for (int i = 0; i < col_multiple; ++i) {
        add_column<manhattan>(sums, memory.group[col + i][lane],
                              &memory.tile[col + i][strip * (strip_rows / lane_rows<Real>)]);
      }
    }
    first += chunk_cols;
    if (first >= cols) break;
    if (first % carry_cols == 0) {
#pragma unroll
      for (int row = 0; row < strip_rows; ++row) {
        carry(sums[row], memory.distances[strip * strip_rows + row][lane], first == carry_cols);
      }
    }
    __syncthreads();
  }
  if (cols <= carry_cols) return;
#pragma unroll
  for (int row = 0; row < strip_rows; ++row)
    sums[row] += memory.distances[strip * strip_rows + row][lane];
}

__device__ __forceinline__ float root(float square) { return sqrt_approx(square); }
__device__ __forceinline__ double root(double square) { return sqrt(square); }

/// The summed distance from the group's first `size` rows to row `lane / 2` of the strip.
template <class Real>
__device__ __forceinline__ Real mirror(const Strip<Real>& distances, int size, int lane) {
  Real sums[strip_rows] = {};
#pragma unroll
  for (int i = 0; i < lane_rows<Real>; ++i) {
    if (i * strip_lanes + lane >= size) continue;
#pragma unroll
    for (int row = 0; row < strip_rows; ++row) sums[row] += distances[row].at[i];
  }
  // A reduce-scatter: in each step a lane hands over half of its rows, so 8 shuffles do the work of
  // 32.
#pragma unroll
  for (int step = 1; step <= 3; ++step) {
    const int half = strip_rows >> step;
    const bool upper = (lane & 2 * half) != 0;
#pragma unroll
    for (int row = 0; row < half; ++row) {
      const Real handed = upper ? sums[row] : sums[row + half];
      const Real kept = upper ? sums[row + half] : sums[row];
      sums[row] = kept + __shfl_xor_sync(all_lanes, handed, 2 * half);
    }
  }
  return sums[0] + __shfl_xor_sync(all_lanes, sums[0], 1);
}

template <class Real>
__device__ __forceinline__ Packet<Real> sum_term(const TileMemory<Real>& memory, uint4 runs,
                                                 int count, int lane) {
  const std::uint32_t words[] = {runs.x, runs.y, runs.z, runs.w};
  Packet<Real> total{};
#pragma unroll
  for (int word = 0; word < term_runs / 4; ++word) {
    if (4 * word >= count) break;
    Packet<Real> part = memory.distances[words[word] & 0xff][lane];
#pragma unroll
    for (int i = 1; i < 4; ++i) part += memory.distances[words[word] >> 8 * i & 0xff][lane];
    total += part;
  }
  return total;
}

/// Grid: groups x tiles. Several blocks share a multiprocessor and hide each other's loads.
template <bool manhattan, class Real>
__global__ void __launch_bounds__(tile_threads, sizeof(Real) == 4 ? 3 : 2)
    add_tile(PassView pass, QueryChunk<Real> queries, DataChunk<Real> data) {
  auto& memory = *dynamic_shared<TileMemory<Real>>();
  const int lane = static_cast<int>(threadIdx.x % strip_lanes);
  const int strip = static_cast<int>(threadIdx.x / strip_lanes);
  const std::size_t group = blockIdx.x;
  const std::size_t tile = blockIdx.y;
  const std::size_t cols = pass.padded_cols;
  const int terms = data.plans[tile].terms;
  const std::uint32_t joined = data.plans[tile].joined[strip / 4] >> strip % 4 * strip_rows;

  // Each thread measures a strip of the tile against its lane's scored rows.
  Strip<Real> distances = {};
  measure<manhattan>(distances, memory, queries.values + group * cols * group_rows<Real>,
                     data.values + tile * cols * tile_rows, pass.padded_cols, strip, lane);
  if (!manhattan && pass.metric == Metric::euclidean) {
#pragma unroll
    for (auto& packet : distances) {
#pragma unroll
      for (Real& value : packet.at) value = root(value);
    }
  }

  // When mirroring, also sum along the group, for the tile's rows.
  if (data.mirrored != nullptr) {
    const Real sum = mirror(distances, queries.groups[group].size, lane);
    if (lane % 2 == 0)
      data.mirrored_at(tile, group, queries.group_count)[strip * strip_rows + lane / 2] = sum;
  }

  // Each run is summed in registers, once for all labelings.
#pragma unroll
  for (int row = strip_rows - 1; row >= 0; --row) {
    if (row > 0 && (joined >> row & 1) != 0) {
      distances[row - 1] += distances[row];
    } else {
      memory.distances[strip * strip_rows + row][lane] = distances[row];
    }
  }
  if (strip == 0) memory.distances[tile_rows][lane] = {};
  __syncthreads();

  // Half a warp takes each term, and adds it to 128 consecutive bytes at a time.
  const TermHeader* headers = data.headers + tile * data.max_terms;
  const uint4* runs = data.runs + tile * data.max_terms;
#pragma unroll 1
  for (int term = strip; term < terms; term += tile_strips) {
    const TermHeader header = headers[term];
    const Packet<Real> total = sum_term(memory, runs[term], header.runs, lane);
    double* sums = queries.slot_sums(pass, group, header.slot) + lane;
#pragma unroll
    for (int i = 0; i < lane_rows<Real>; ++i)
      atomicAdd(sums + i * strip_lanes, static_cast<double>(total.at[i]));
  }
}

}  // namespace warpmeans::cuda::scoring
