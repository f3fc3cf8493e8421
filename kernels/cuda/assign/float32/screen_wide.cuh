// The float32 screen for rows of any width, by direct differences. The `Labeler` launches it after
// a float16 screen, for the undecided rows, or else alone, for all active rows. To save launches,
// it also confirms the float16 screen's pairs and clears its counts.
//
// A thread scores 8 rows against 4 centers. `lanes` threads lie side by side along the centers, and
// the rest of the block along the rows. Few rows get many lanes, so that they take little time.
#pragma once

#include <cstdint>

#include "kernels/common/distance.hpp"
#include "kernels/cuda/assign/row_queue.cuh"
#include "kernels/cuda/subwarp.cuh"

namespace warpmeans::cuda {

inline constexpr int wide_threads = 128;
inline constexpr int wide_rows_per_thread = 8;

/// With this many lanes a tile has one row for each thread, the most it may have.
inline constexpr int wide_min_lanes = wide_rows_per_thread;

struct WideShared {
  static constexpr int capacity = 32 * (wide_threads + 4);

  /// Some columns of the tile: by column, then row.
  alignas(16) float values[capacity];
  /// By row and lane. `FloatTopTwo` after scoring, and `Nearest` after confirming.
  alignas(16) unsigned char findings[wide_threads * wide_rows_per_thread * sizeof(Nearest)];
  float errors[wide_threads];
  float upper_bounds[wide_threads];
  bool decided[wide_threads];
  std::int32_t queue[2 * wide_threads];
};

/// Labels one tile of rows, with the whole block.
class WideTile {
 public:
  using Scores = float[wide_rows_per_thread][float_vector];

  __device__ WideTile(const Pass& pass, const FloatScreen& screen, int model, int lanes,
                      RowTile tile, WideShared& shared)
      : pass_(pass),
        screen_(screen),
        shape_(pass.models.shapes[model]),
        model_(model),
        lanes_(lanes),
        tile_(tile),
        shared_(shared),
        lane_(thread_rank() % lanes),
        first_slot_(thread_rank() / lanes * wide_rows_per_thread) {}

  __device__ static int rows_for(int lanes) { return wide_threads / lanes * wide_rows_per_thread; }

  /// Thread i writes the label of row i of the tile.
  __device__ __forceinline__ void label() {
    const bool owner = thread_rank() < tile_.size;
    if (thread_rank() == 0 && pass_.tally != nullptr) {
      atomicAdd(&pass_.tally->float_rows, tile_.size);
    }

    // Find each row's top two, and label the rows with one survivor.
    score_all();
    __syncthreads();
    const bool undecided = owner && !decide();
    if (__syncthreads_or(undecided) == 0) return;

    // Decide the other rows by canonical distance.
    confirm_survivors();
    __syncthreads();
    if (undecided) assign_nearest();
    __syncthreads();
  }

 private:
  [[nodiscard]] __device__ int pitch() const { return rows_for(lanes_) + 4; }

  template <class Finding>
  __device__ Finding& finding(int slot, int lane) const {
    return reinterpret_cast<Finding*>(shared_.findings)[slot * lanes_ + lane];
  }

  /// Copies some columns of the tile to shared memory. Slots past the tile's end keep old values,
  /// whose scores are ignored.
  __device__ __forceinline__ void stage(int first_col, int cols, bool measure) {
    __syncthreads();
    with_element_type(pass_.rows.type, [&](auto tag) {
#pragma unroll 2
      for (unsigned item = thread_rank(); item < unsigned(tile_.size * cols);
           item += wide_threads) {
        const auto slot = static_cast<int>(item / cols);
        const auto col = static_cast<int>(item % cols);
        shared_.values[col * pitch() + slot] = screen_.scaling.narrow(
            pass_.rows.typed<decltype(tag)>(tile_.rows[slot]), first_col + col);
      }
    });
    __syncthreads();
    if (measure && thread_rank() < tile_.size) {
      for (int col = 0; col < cols; ++col) {
        magnitudes_ += fabsf(shared_.values[col * pitch() + thread_rank()]);
      }
    }
  }

  /// Scores this thread's rows against the four centers from `first_label`. All threads call it.
  __device__ __forceinline__ void score(int first_label, bool first_call, Scores& scores) {
    const int cols = pass_.rows.cols;
    const int slab = WideShared::capacity / pitch() / 8 * 8;
    const int groups = divide_up(shape_.k, float_vector);
    const auto* centers =
        reinterpret_cast<const float4*>(screen_.centers + shape_.first_float * cols);
    for (int first_col = 0; first_col < cols; first_col += slab) {
      const int depth = min(slab, cols - first_col);
      if (first_call || cols > slab) {
        stage(first_col, depth, first_call && screen_.bound.needs_magnitudes());
      }
      if (first_label >= shape_.k || first_slot_ >= tile_.size) continue;
      const float4* center =
          centers + std::int64_t{first_col} * groups + first_label / float_vector;
      const float* column = shared_.values + first_slot_;
#pragma unroll 4
      for (int col = 0; col < depth; ++col, center += groups, column += pitch()) {
        const float4 c = __ldg(center);
        const float4 low = reinterpret_cast<const float4*>(column)[0];
        const float4 high = reinterpret_cast<const float4*>(column)[1];
        const float xs[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
        const float cs[] = {c.x, c.y, c.z, c.w};
#pragma unroll
        for (int i = 0; i < wide_rows_per_thread; ++i) {
#pragma unroll
          for (int j = 0; j < float_vector; ++j) {
            scores[i][j] = fmaf(xs[i] - cs[j], xs[i] - cs[j], scores[i][j]);
          }
        }
      }
    }
  }

  __device__ __forceinline__ void score_all() {
    FloatTopTwo found[wide_rows_per_thread];
    for (int start = 0; start < shape_.k; start += lanes_ * float_vector) {
      const int first_label = start + lane_ * float_vector;
      Scores scores = {};
      score(first_label, start == 0, scores);
#pragma unroll
      for (int j = 0; j < float_vector; ++j) {
        if (first_label + j >= shape_.k) break;
#pragma unroll
        for (int i = 0; i < wide_rows_per_thread; ++i)
          found[i].offer(scores[i][j], first_label + j);
      }
    }
#pragma unroll
    for (int i = 0; i < wide_rows_per_thread; ++i)
      finding<FloatTopTwo>(first_slot_ + i, lane_) = found[i];
  }

  /// Labels this thread's row if one center survives.
  __device__ __forceinline__ bool decide() {
    const int slot = thread_rank();
    FloatTopTwo found;
    for (int lane = 0; lane < lanes_; ++lane) {
      const FloatTopTwo part = finding<FloatTopTwo>(slot, lane);
      found.offer(part.best, part.label);
      found.second = fminf(found.second, part.second);
    }
    const float error = screen_.bound.row_error(magnitudes_);
    const float upper_bound = screen_.bound.upper(found.best, error);
    const float bound_gap = screen_.bound.lower(found.second, error) - upper_bound;
    shared_.errors[slot] = error;
    shared_.upper_bounds[slot] = upper_bound;
    shared_.decided[slot] = bound_gap > 0;
    if (bound_gap > 0) ModelLabels(pass_, model_).assign(tile_.rows[slot], found.label, bound_gap);
    return bound_gap > 0;
  }

  /// One bit for each of this thread's scores that an undecided row cannot rule out.
  [[nodiscard]] __device__ __forceinline__ unsigned survivors(int first_label,
                                                              const Scores& scores) const {
    unsigned bits = 0;
#pragma unroll
    for (int i = 0; i < wide_rows_per_thread; ++i) {
      const int slot = first_slot_ + i;
      if (slot >= tile_.size || shared_.decided[slot]) continue;
#pragma unroll
      for (int j = 0; j < float_vector; ++j) {
        const bool out =
            screen_.bound.rules_out(scores[i][j], shared_.errors[slot], shared_.upper_bounds[slot]);
        if (first_label + j < shape_.k && !out) bits |= 1U << (i * float_vector + j);
      }
    }
    return bits;
  }

  /// Scores the tile again, now that each row's upper bound is known, and measures the survivors.
  __device__ __forceinline__ void confirm_survivors() {
    const int cols = pass_.rows.cols;
    for (int i = 0; i < wide_rows_per_thread; ++i) {
      finding<Nearest>(first_slot_ + i, lane_) = {0, INFINITY};
    }
    for (int start = 0; start < shape_.k; start += lanes_ * float_vector) {
      const int first_label = start + lane_ * float_vector;
      Scores scores = {};
      score(first_label, false, scores);
      for (unsigned bits = survivors(first_label, scores); bits != 0; bits &= bits - 1) {
        const int bit = __ffs(static_cast<int>(bits)) - 1;
        const int slot = first_slot_ + bit / float_vector;
        const int label = first_label + bit % float_vector;
        if (pass_.tally != nullptr) atomicAdd(&pass_.tally->distances, 1);
        const double* center = pass_.models.centers + (shape_.first + label) * cols;
        const double distance = with_element_type(pass_.rows.type, [&](auto tag) {
          return squared_distance(pass_.rows.typed<decltype(tag)>(tile_.rows[slot]), center, cols);
        });
        Nearest& nearest = finding<Nearest>(slot, lane_);
        if (distance < nearest.distance) nearest = {label, distance};
      }
    }
  }

  __device__ __forceinline__ void assign_nearest() const {
    Nearest best = finding<Nearest>(thread_rank(), 0);
    for (int lane = 1; lane < lanes_; ++lane) {
      const Nearest other = finding<Nearest>(thread_rank(), lane);
      if (other.distance < best.distance ||
          (other.distance == best.distance && other.label < best.label)) {
        best = other;
      }
    }
    ModelLabels(pass_, model_).assign(tile_.rows[thread_rank()], best.label, 0);
  }

  const Pass& pass_;
  const FloatScreen& screen_;
  Shape shape_;
  int model_;
  int lanes_;
  RowTile tile_;
  WideShared& shared_;
  int lane_;
  int first_slot_;
  float magnitudes_ = 0;
};

/// Decides the rows for which `screen_half` left two survivors, by two canonical distances each.
__device__ __forceinline__ void confirm_pairs(const Pass& pass, const Undecided& undecided,
                                              const BlockCoord& coord, unsigned count) {
  const Subwarp subwarp(pass.rows.cols);
  const std::int64_t first_cluster = pass.models.shapes[coord.model].first;
  for (unsigned entry = coord.block * subwarp.per_block() + subwarp.in_block(); entry < count;
       entry += coord.blocks * subwarp.per_block()) {
    const Pair pair = undecided.pairs[std::int64_t{coord.model} * undecided.pair_capacity + entry];

    // The lower label goes first, so that it wins a tie.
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

/// `full_lanes` is the most lanes to use when there are rows enough for every block.
static __global__ void __launch_bounds__(wide_threads, 3)
    screen_wide(Pass pass, FloatScreen screen, Undecided undecided, int full_lanes) {
  WideShared& shared = *dynamic_shared<WideShared>();
  const BlockCoord coord(pass.models);
  if (!pass.covers(coord.model)) return;

  // Take over from the float16 screen. Without one, or if its list overflowed, take all rows.
  Undecided::Counts* counts =
      undecided.counts != nullptr ? &undecided.counts[coord.model] : nullptr;
  const unsigned rows = counts != nullptr ? counts->rows : ~0U;
  const unsigned pairs = counts != nullptr ? min(counts->pairs, undecided.pair_capacity) : 0;
  if (rows == 0 && pairs == 0) return;
  const bool listed = rows <= undecided.row_capacity;
  // Listed rows start from the first block, and pairs from the last.
  BlockCoord reversed = coord;
  reversed.block = coord.blocks - 1 - coord.block;
  if (listed) confirm_pairs(pass, undecided, reversed, pairs);
  const RowSource source =
      listed ? RowSource{{0, rows},
                         undecided.rows + std::int64_t{coord.model} * undecided.row_capacity}
             : RowSource{pass.range};

  // Spread more threads along the centers while the rows are too few for all blocks, and screen.
  int lanes = wide_min_lanes;
  while (lanes < wide_threads && lanes * float_vector < pass.models.shapes[coord.model].k &&
         (lanes < full_lanes ||
          source.range.size() < std::int64_t{coord.blocks} * WideTile::rows_for(lanes))) {
    lanes *= 2;
  }
  for_each_active_tile(
      pass, coord, source, WideTile::rows_for(lanes), shared.queue,
      [&](RowTile tile) { WideTile(pass, screen, coord.model, lanes, tile, shared).label(); });

  // The model's last block clears the counts for the next pass.
  if (counts != nullptr && arrives_last(&counts->arrivals, coord.blocks) && thread_rank() == 0) {
    *counts = {};
  }
}

}  // namespace warpmeans::cuda
