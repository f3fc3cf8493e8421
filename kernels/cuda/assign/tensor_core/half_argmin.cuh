// Finds the nearest centers among a warp's scores.
//
// Most groups of centers hold none that comes near a row's best so far. For those, only the least
// score is taken, at one operation a score. Any other group gets a close look, which names the
// centers. A score that goes unnamed still counts toward the row's `rest`, so the choice between
// the two affects only how many rows are left undecided.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/tensor_core/half_pipeline.cuh"

namespace warpmeans::cuda {

/// Two low scores of a row with the places of their centers, and a floor under all its others.
struct Leaders {
  float best = INFINITY;
  float second = INFINITY;
  float rest = INFINITY;
  std::int32_t best_place = 0;
  std::int32_t second_place = 0;

  __device__ __forceinline__ void offer(float score, int place) {
    rest = fminf(rest, fmaxf(second, score));
    second_place = score < best ? best_place : score < second ? place : second_place;
    second = fminf(second, fmaxf(best, score));
    best_place = score < best ? place : best_place;
    best = fminf(best, score);
  }

  __device__ __forceinline__ void merge(const Leaders& other) {
    offer(other.best, other.best_place);
    offer(other.second, other.second_place);
    rest = fminf(rest, other.rest);
  }
};

static_assert(sizeof(Leaders) == HalfLayout::leader_bytes);

/// A lane holds scores of the rows 8 i + lane / 4 of its warp, and the four lanes of a quad share
/// them.
inline constexpr int half_rows_per_lane = 8;

using LaneRows = float[half_rows_per_lane];

__device__ __forceinline__ int lane_row(int i) { return 8 * i + lane_rank() / 4; }

__device__ __forceinline__ float quad_min(float value) {
  value = fminf(value, __shfl_xor_sync(all_lanes, value, 1));
  return fminf(value, __shfl_xor_sync(all_lanes, value, 2));
}

/// The quad's least of each row, left with one lane: lane t gets those of rows t and t + 4.
__device__ __forceinline__ float2 share_out_minima(const LaneRows& values) {
  const auto trade = [](float even, float odd, int flip) {
    const bool keeps_odd = (lane_rank() & flip) != 0;
    return fminf(keeps_odd ? odd : even, __shfl_xor_sync(all_lanes, keeps_odd ? even : odd, flip));
  };
  return {trade(trade(values[0], values[1], 1), trade(values[2], values[3], 1), 2),
          trade(trade(values[4], values[5], 1), trade(values[6], values[7], 1), 2)};
}

/// `centers` and `rows` start at the warp's first.
__device__ __forceinline__ void start_scores(const CenterTerms* centers, const RowTerms* rows,
                                             HalfScores& scores) {
  LaneRows errors;
#pragma unroll
  for (int i = 0; i < half_rows_per_lane; ++i) errors[i] = rows[lane_row(i)].error;
#pragma unroll
  for (int n = 0; n < 8; ++n) {
    const float4 two = reinterpret_cast<const float4*>(centers)[4 * n + lane_rank() % 4];
#pragma unroll
    for (int i = 0; i < half_rows_per_lane; ++i) {
      scores[i / 2][n][i % 2 * 2] = HalfBound::start(errors[i], {two.x, two.y});
      scores[i / 2][n][i % 2 * 2 + 1] = HalfBound::start(errors[i], {two.z, two.w});
    }
  }
}

/// Without `Names`, every score goes to `rest`.
template <bool Names>
class HalfArgmin {
 public:
  /// `rows` and `leaders` are in shared memory, and start at the warp's first row.
  __device__ HalfArgmin(const HalfBound& bound, const RowTerms* rows, Leaders* leaders)
      : bound_(bound), rows_(rows), leaders_(leaders) {
#pragma unroll
    for (int i = 0; i < half_rows_per_lane; ++i) rest_[i] = watch_[i] = INFINITY;
  }

  /// Leaves the lane's least score of each row in `least`.
  __device__ __forceinline__ void take(const HalfScores& scores, int group, LaneRows& least) {
#pragma unroll
    for (int i = 0; i < half_rows_per_lane; ++i) {
      least[i] = score(scores, i, 0);
#pragma unroll
      for (int j = 1; j < lane_scores; ++j) least[i] = fminf(least[i], score(scores, i, j));
    }
#pragma unroll
    for (int i = 0; i < half_rows_per_lane; ++i) {
      if (Names && __any_sync(all_lanes, least[i] <= watch_[i]) != 0) {
        look_closely(scores, i, group, least[i]);
      } else {
        rest_[i] = fminf(rest_[i], least[i]);
      }
    }
  }

  __device__ __forceinline__ void finish() const {
    const float2 rests = share_out_minima(rest_);
    Leaders* first = leaders_ + lane_row(lane_rank() % 4);
    first[0].rest = fminf(first[0].rest, rests.x);
    first[32].rest = fminf(first[32].rest, rests.y);
  }

  [[nodiscard]] __device__ int looks() const { return looks_; }

 private:
  static constexpr int lane_scores = half_group / 4;

  __device__ __forceinline__ static float score(const HalfScores& scores, int i, int j) {
    return scores[i / 2][j / 2][i % 2 * 2 + j % 2];
  }

  __device__ __forceinline__ void look_closely(const HalfScores& scores, int i, int group,
                                               float least) {
    ++looks_;
    watch_[i] = fminf(watch_[i], bound_.likely_reach(quad_min(least), rows_[lane_row(i)]));
    unsigned close = 0;
#pragma unroll
    for (int j = 0; j < lane_scores; ++j) {
      if (score(scores, i, j) <= watch_[i]) {
        close |= 1U << j;
      } else {
        rest_[i] = fminf(rest_[i], score(scores, i, j));
      }
    }
    const bool several = __popc(close) > 1;

    // Nearly always a quad has one close score at most, and this takes one round.
    const unsigned earlier_lanes = ((1U << lane_rank() % 4) - 1) << (lane_rank() & ~3);
    for (unsigned waiting = __ballot_sync(all_lanes, close != 0); waiting != 0;
         waiting = __ballot_sync(all_lanes, close != 0)) {
      if (close != 0 && (waiting & earlier_lanes) == 0) {
        const int next = __ffs(static_cast<int>(close)) - 1;
        float value = least;
        if (several) {
#pragma unroll
          for (int j = 0; j < lane_scores; ++j) value = j == next ? score(scores, i, j) : value;
        }
        leaders_[lane_row(i)].offer(
            value, group * half_group + next / 2 * 8 + lane_rank() % 4 * 2 + next % 2);
        close &= close - 1;
      }
      __syncwarp();
    }
  }

  const HalfBound& bound_;
  const RowTerms* rows_;
  Leaders* leaders_;
  LaneRows rest_;
  /// Scores up to this are named.
  LaneRows watch_;
  int looks_ = 0;
};

}  // namespace warpmeans::cuda
