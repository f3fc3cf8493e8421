// Reads and renews the bounds of band_bound.cuh.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/screens.cuh"
#include "kernels/cuda/assign/yinyang/band_bound.cuh"

namespace warpmeans::cuda {

/// By one thread, for a center whose canonical distance from where it was is `shift`.
__device__ __forceinline__ void note_move(const HalfScreen& screen, int model, const Shape& shape,
                                          int label, double shift) {
  const Bands& bands = screen.bands;
  const int place = screen.place_of(shape, label);
  const float move = move_length(shift, screen.rows.scaling.scale);
  float& path = bands.paths[shape.first_half + place];
  path = advance_drift(path, move, 0);
  atomicMax(&bands.moves[model * bands.pitch + (place / half_group >> bands.shift)],
            __float_as_uint(move));
}

/// By one whole block, before a pass. One must come between any two moves of a center.
__device__ __forceinline__ void advance_bands(const Bands& bands, int model) {
  if (thread_rank() == 0) bands.yields[model].start_pass();
  const int at = model * bands.pitch + thread_rank();
  if (thread_rank() >= bands.pitch || bands.moves[at] == 0) return;
  bands.drifts[at] = advance_drift(bands.drifts[at], __uint_as_float(bands.moves[at]), 0);
  bands.moves[at] = 0;
}

/// The floors and anchors of one model.
class ModelBands {
 public:
  __device__ ModelBands(const Pass& pass, const Bands& bands, int model)
      : all_(bands),
        first_row_(model * pass.rows.count),
        drifts_(bands.drifts + model * bands.pitch),
        paths_(bands.paths + pass.models.shapes[model].first_half) {}

  /// The bands that the row cannot rule out, and maybe some past the model's last.
  [[nodiscard]] __device__ __forceinline__ BandMask needed(int row) const {
    const Anchor anchor = all_.anchors[first_row_ + row];
    const float to_anchor = distance_to_anchor(anchor.ceiling, paths_[max(anchor.place, 0)]);
    BandMask mask = 0;
    for_each_band(row, [&](int band, float to_band) {
      if (!band_is_out(to_band, to_anchor)) mask |= BandMask{1} << band;
    });
    return mask;
  }

  /// At most the row's distance to any center in bands that it has ruled out.
  [[nodiscard]] __device__ __forceinline__ float distance_to(int row, BandMask bands) const {
    float least = INFINITY;
    for_each_band(row, [&](int band, float to_band) {
      if ((bands >> band & 1) != 0) least = fminf(least, to_band);
    });
    return least;
  }

  __device__ __forceinline__ void renew_floor(int row, int band, float lower) const {
    all_.floors[(first_row_ + row) * all_.pitch + band] = band_floor(lower, drifts_[band]);
  }

  __device__ __forceinline__ void renew_anchor(int row, int place, float upper) const {
    all_.anchors[first_row_ + row] = {anchor_ceiling(upper, paths_[place]), place};
  }

 private:
  struct alignas(8) Floors {
    __half of[floors_per_load];
  };

  template <class Visit>
  __device__ __forceinline__ void for_each_band(int row, Visit visit) const {
    const __half* floors = all_.floors + (first_row_ + row) * all_.pitch;
#pragma unroll 2
    for (int first = 0; first < all_.pitch; first += floors_per_load) {
      const auto some = cast_bits<Floors>(*reinterpret_cast<const Word*>(floors + first));
#pragma unroll
      for (int i = 0; i < floors_per_load; ++i) {
        visit(first + i, distance_to_band(some.of[i], drifts_[first + i]));
      }
    }
  }

  const Bands& all_;
  std::int64_t first_row_;
  const float* drifts_;
  const float* paths_;
};

}  // namespace warpmeans::cuda
