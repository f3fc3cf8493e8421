// The epilogue of `score_half_tile`: reduces a warp's accumulators to each row's top two centers.
//
// Tracking an index with every score would cost more than the product. But most center tiles have
// no score near a row's best so far, and for those only the minimum is taken, at one instruction a
// score. Any other tile gets a *candidate scan*, which records the positions of its low scores.
// Unrecorded scores still lower the row's `rest`, so the choice between the two paths affects only
// how many rows end up undecided.
#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <cstdint>

#include "kernels/cuda/assign/tensor_core/half_pipeline.cuh"

namespace warpmeans::cuda {

/// A row's two least recorded scores with their centers' positions. `rest` is the least of all its
/// other scores.
struct HalfTopTwo {
  float best = INFINITY;
  float second = INFINITY;
  float rest = INFINITY;
  std::int32_t best_position = 0;
  std::int32_t second_position = 0;

  __device__ __forceinline__ void offer(float score, int position) {
    rest = fminf(rest, fmaxf(second, score));
    second_position = score < best ? best_position : score < second ? position : second_position;
    second = fminf(second, fmaxf(best, score));
    best_position = score < best ? position : best_position;
    best = fminf(best, score);
  }

  __device__ __forceinline__ void merge(const HalfTopTwo& other) {
    offer(other.best, other.best_position);
    offer(other.second, other.second_position);
    rest = fminf(rest, other.rest);
  }
};

static_assert(sizeof(HalfTopTwo) == HalfLayout::top_two_bytes);

/// In mma's fragment layout, a lane holds scores of the warp's rows 8 i + lane / 4. So the four
/// lanes of a quad hold the same rows, for different centers.
inline constexpr int rows_per_lane = 8;

using LaneRows = float[rows_per_lane];

__device__ __forceinline__ int lane_row(int i) { return 8 * i + lane_rank() / 4; }

__device__ __forceinline__ float quad_min(float value) {
  namespace cg = cooperative_groups;
  return cg::reduce(cg::tiled_partition<4>(cg::this_thread_block()), value,
                    [](float a, float b) { return fminf(a, b); });
}

/// The quad's minimum of each of 8 rows, of which lane t receives rows t and t + 4. It takes 6
/// shuffles, where a library's reduction of each row would take 16.
__device__ __forceinline__ float2 quad_reduce_scatter(const LaneRows& values) {
  const auto exchange = [](float even, float odd, int flip) {
    const bool keeps_odd = (lane_rank() & flip) != 0;
    return fminf(keeps_odd ? odd : even, __shfl_xor_sync(all_lanes, keeps_odd ? even : odd, flip));
  };
  return {exchange(exchange(values[0], values[1], 1), exchange(values[2], values[3], 1), 2),
          exchange(exchange(values[4], values[5], 1), exchange(values[6], values[7], 1), 2)};
}

/// Sets the accumulators to the bound's starting values, so that the product ends as the score.
/// `centers` and `rows` start at the warp's first.
__device__ __forceinline__ void start_scores(const CenterTerms* centers, const RowTerms* rows,
                                             HalfScores& scores) {
  LaneRows errors;
#pragma unroll
  for (int i = 0; i < rows_per_lane; ++i) errors[i] = rows[lane_row(i)].error;
#pragma unroll
  for (int n = 0; n < 8; ++n) {
    const float4 two = reinterpret_cast<const float4*>(centers)[4 * n + lane_rank() % 4];
#pragma unroll
    for (int i = 0; i < rows_per_lane; ++i) {
      scores[i / 2][n][i % 2 * 2] = HalfBound::start(errors[i], {two.x, two.y});
      scores[i / 2][n][i % 2 * 2 + 1] = HalfBound::start(errors[i], {two.z, two.w});
    }
  }
}

/// Without `Indexed` there are no candidate scans, and only `rest` is found.
template <bool Indexed>
class HalfArgmin {
 public:
  /// `rows` and `top_two` are in shared memory, and start at the warp's first row.
  __device__ HalfArgmin(const HalfBound& bound, const RowTerms* rows, HalfTopTwo* top_two)
      : bound_(bound), rows_(rows), top_two_(top_two) {
#pragma unroll
    for (int i = 0; i < rows_per_lane; ++i) rest_[i] = cutoffs_[i] = INFINITY;
  }

  /// Takes in the finished scores of a center tile. Leaves the lane's least of each row in `least`.
  __device__ __forceinline__ void take(const HalfScores& scores, int center_tile, LaneRows& least) {
#pragma unroll
    for (int i = 0; i < rows_per_lane; ++i) {
      least[i] = score(scores, i, 0);
#pragma unroll
      for (int j = 1; j < lane_scores; ++j) least[i] = fminf(least[i], score(scores, i, j));
    }
#pragma unroll
    for (int i = 0; i < rows_per_lane; ++i) {
      if (Indexed && __any_sync(all_lanes, least[i] <= cutoffs_[i]) != 0) {
        scan_candidates(scores, i, center_tile, least[i]);
      } else {
        rest_[i] = fminf(rest_[i], least[i]);
      }
    }
  }

  /// Merges the lanes' `rest_` into shared memory.
  __device__ __forceinline__ void finish() const {
    const float2 rests = quad_reduce_scatter(rest_);
    HalfTopTwo* first = top_two_ + lane_row(lane_rank() % 4);
    first[0].rest = fminf(first[0].rest, rests.x);
    first[32].rest = fminf(first[32].rest, rests.y);
  }

  [[nodiscard]] __device__ int scans() const { return scans_; }

 private:
  static constexpr int lane_scores = warp_tile / 4;

  __device__ __forceinline__ static float score(const HalfScores& scores, int i, int j) {
    return scores[i / 2][j / 2][i % 2 * 2 + j % 2];
  }

  __device__ __forceinline__ void scan_candidates(const HalfScores& scores, int i, int center_tile,
                                                  float least) {
    // Tighten the row's cutoff. Scores within it are candidates, and the others go to `rest`.
    ++scans_;
    cutoffs_[i] = fminf(cutoffs_[i], bound_.estimate_cutoff(quad_min(least), rows_[lane_row(i)]));
    unsigned candidates = 0;
#pragma unroll
    for (int j = 0; j < lane_scores; ++j) {
      if (score(scores, i, j) <= cutoffs_[i]) {
        candidates |= 1U << j;
      } else {
        rest_[i] = fminf(rest_[i], score(scores, i, j));
      }
    }
    const bool several = __popc(candidates) > 1;

    // Record the candidates. A quad's lanes share a row, so they take turns. Nearly always a quad
    // has at most one candidate, and this takes one round.
    const unsigned earlier_lanes = ((1U << lane_rank() % 4) - 1) << (lane_rank() & ~3);
    for (unsigned waiting = __ballot_sync(all_lanes, candidates != 0); waiting != 0;
         waiting = __ballot_sync(all_lanes, candidates != 0)) {
      if (candidates != 0 && (waiting & earlier_lanes) == 0) {
        const int next = __ffs(static_cast<int>(candidates)) - 1;
        float value = least;
        if (several) {
#pragma unroll
          for (int j = 0; j < lane_scores; ++j) value = j == next ? score(scores, i, j) : value;
        }
        top_two_[lane_row(i)].offer(
            value, center_tile * warp_tile + next / 2 * 8 + lane_rank() % 4 * 2 + next % 2);
        candidates &= candidates - 1;
      }
      __syncwarp();
    }
  }

  const HalfBound& bound_;
  const RowTerms* rows_;
  HalfTopTwo* top_two_;
  LaneRows rest_;
  /// Scores up to these are candidates.
  LaneRows cutoffs_;
  int scans_ = 0;
};

}  // namespace warpmeans::cuda
