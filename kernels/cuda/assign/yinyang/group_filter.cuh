// Reads and renews the Yinyang bounds of group_bound.cuh. `move_centers` notes each move,
// `count_active_rows` adds the moves to the groups' drifts, and `screen_half` applies the filter.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/screens.cuh"
#include "kernels/cuda/assign/yinyang/group_bound.cuh"

namespace warpmeans::cuda {

/// Called by one thread, for a center that has moved by the canonical distance `shift`.
__device__ __forceinline__ void note_move(const HalfScreen& screen, int model, const Shape& shape,
                                          int label, double shift) {
  const YinyangGroups& groups = screen.groups;
  const int position = screen.position_of(shape, label);
  const float move = move_length(shift, screen.rows.scaling.scale);
  float& center_drift = groups.center_drifts[shape.first_half + position];
  center_drift = advance_drift(center_drift, move, 0);
  atomicMax(&groups.moves[model * groups.pitch + (position / warp_tile >> groups.shift)],
            __float_as_uint(move));
}

/// Adds each group's longest move to its drift. Called by one whole block before a pass, and so
/// between any two moves of a center.
__device__ __forceinline__ void advance_groups(const YinyangGroups& groups, int model) {
  if (thread_rank() == 0) groups.payoffs[model].start_pass();
  const int at = model * groups.pitch + thread_rank();
  if (thread_rank() >= groups.pitch || groups.moves[at] == 0) return;
  groups.drifts[at] = advance_drift(groups.drifts[at], __uint_as_float(groups.moves[at]), 0);
  groups.moves[at] = 0;
}

/// The Yinyang bounds of one model's rows.
class GroupFilter {
 public:
  __device__ GroupFilter(const Pass& pass, const YinyangGroups& groups, int model)
      : all_(groups),
        first_row_(model * pass.rows.count),
        drifts_(groups.drifts + model * groups.pitch),
        center_drifts_(groups.center_drifts + pass.models.shapes[model].first_half) {}

  /// The groups that the row cannot rule out, and maybe some past the model's last.
  [[nodiscard]] __device__ __forceinline__ GroupMask needed(int row) const {
    const UpperBound nearest = all_.upper_bounds[first_row_ + row];
    const float to_center =
        current_upper_bound(nearest.stored, center_drifts_[max(nearest.position, 0)]);
    GroupMask mask = 0;
    for_each_group(row, [&](int group, float to_group) {
      if (!group_is_filtered(to_group, to_center)) mask |= GroupMask{1} << group;
    });
    return mask;
  }

  /// At most the row's distance to any center in groups that it has ruled out.
  [[nodiscard]] __device__ __forceinline__ float distance_to(int row, GroupMask groups) const {
    float least = INFINITY;
    for_each_group(row, [&](int group, float to_group) {
      if ((groups >> group & 1) != 0) least = fminf(least, to_group);
    });
    return least;
  }

  __device__ __forceinline__ void renew_lower_bound(int row, int group, float lower) const {
    all_.lower_bounds[(first_row_ + row) * all_.pitch + group] =
        stored_lower_bound(lower, drifts_[group]);
  }

  __device__ __forceinline__ void renew_upper_bound(int row, int position, float upper) const {
    all_.upper_bounds[first_row_ + row] = {stored_upper_bound(upper, center_drifts_[position]),
                                           position};
  }

 private:
  struct alignas(8) LowerBounds {
    __half of[bounds_per_load];
  };

  template <class Visit>
  __device__ __forceinline__ void for_each_group(int row, Visit visit) const {
    const __half* lower_bounds = all_.lower_bounds + (first_row_ + row) * all_.pitch;
#pragma unroll 2
    for (int first = 0; first < all_.pitch; first += bounds_per_load) {
      const auto some =
          cast_bits<LowerBounds>(*reinterpret_cast<const Word*>(lower_bounds + first));
#pragma unroll
      for (int i = 0; i < bounds_per_load; ++i) {
        visit(first + i, current_lower_bound(some.of[i], drifts_[first + i]));
      }
    }
  }

  const YinyangGroups& all_;
  std::int64_t first_row_;
  const float* drifts_;
  const float* center_drifts_;
};

}  // namespace warpmeans::cuda
