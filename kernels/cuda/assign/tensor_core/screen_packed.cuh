// The tensor core screen for many small models, such as those of a sweep, which would leave the
// center tiles of `screen_half` mostly empty. Launched by `PackedScreen`. Needs sm_80.
//
// The centers of all models stay in shared memory. Each warp works alone: it reads a tile of rows
// once, and for one pack after another gathers the active ones and scores them. A row with one
// survivor is labeled here, and any other goes to `screen_wide`.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/screens.cuh"
#include "kernels/cuda/assign/tensor_core/packs.hpp"

namespace warpmeans::cuda {

static_assert(max_packed_k <= 1 << HalfBound::label_bits);

/// The two least scores of a row. Each carries its label in its last bits, so they cost four
/// operations a score, and no comparison.
struct PackedTopTwo {
  static constexpr unsigned label_mask = (1U << HalfBound::label_bits) - 1;

  float best = INFINITY;
  float second = INFINITY;

  __device__ __forceinline__ void offer(float score, unsigned label) {
    const float marked = __uint_as_float((__float_as_uint(score) & ~label_mask) | label);
    second = fminf(second, fmaxf(best, marked));
    best = fminf(best, marked);
  }

  [[nodiscard]] __device__ int label() const {
    return static_cast<int>(__float_as_uint(best) & label_mask);
  }

  /// One step of a reduce-scatter. Of two rows, the lane whose `flip` bit is set keeps the odd one,
  /// and its partner the even one. Returns the scores of both lanes for the row that is kept.
  __device__ __forceinline__ static PackedTopTwo exchange(PackedTopTwo even, PackedTopTwo odd,
                                                          int flip) {
    const bool keeps_odd = (lane_rank() & flip) != 0;
    const PackedTopTwo kept = keeps_odd ? odd : even;
    const PackedTopTwo given = keeps_odd ? even : odd;
    const float best = __shfl_xor_sync(all_lanes, given.best, flip);
    const float second = __shfl_xor_sync(all_lanes, given.second, flip);
    return {fminf(kept.best, best), fminf(fminf(kept.second, second), fmaxf(kept.best, best))};
  }
};

/// A strip in shared memory. Each lane finds its part of an mma's centers in one load.
template <int Steps>
struct Strip {
  CenterTerms terms[strip_centers];
  uint2 fragments[Steps][warp_lanes];
};

/// Copies a pack's centers to shared memory, in mma's fragment order. Called by a whole block.
template <int Steps>
__device__ __forceinline__ void stage_pack(const Models& models, const HalfScreen& screen,
                                           const Pack& pack, Strip<Steps>* strips) {
  static_assert(sizeof(Strip<Steps>) == PackedLayout{Steps}.strip_bytes());
  const int column = lane_rank() / 4;
  const Shape shape = models.shapes[pack.models[column / 2]];
  for (int strip = warp_rank(); strip < pack.strips; strip += block_size() / warp_lanes) {
    const int label = pack.label(strip, column / 2) + column % 2;
    const bool real = label < shape.k;
    const std::int64_t center = shape.first_half + (real ? label : 0);
    const auto* words =
        reinterpret_cast<const unsigned*>(screen.centers + center * screen.center_pitch);
    Strip<Steps>& staged = strips[pack.first_strip + strip];
#pragma unroll
    for (int step = 0; step < Steps; ++step) {
      const int word = 8 * step + lane_rank() % 4;
      staged.fragments[step][lane_rank()] = real ? uint2{words[word], words[word + 4]} : uint2{};
    }
    if (lane_rank() % 4 == 0) {
      staged.terms[column] = real ? screen.terms[center] : HalfBound::far_center();
    }
  }
}

/// A warp's tile of rows.
template <int Steps>
class PackedTile {
 public:
  static constexpr int capacity = PackedLayout{Steps}.rows();

  __device__ PackedTile(const Pass& pass, const HalfScreen& screen, const Undecided& undecided,
                        std::int64_t first)
      : pass_(pass),
        screen_(screen),
        undecided_(undecided),
        first_(first),
        size_(static_cast<int>(min(std::int64_t{capacity}, pass.range.end - first))),
        lines_(dynamic_shared() + warp_rank() * PackedLayout{Steps}.warp_bytes()) {}

  /// Labels the tile under each model of `pack`. The `last` pack shares the rows with no other, so
  /// it reads only those that it needs.
  __device__ __forceinline__ void label(const Pack& pack, const Strip<Steps>* strips, bool last) {
    const int active = queue_active_rows(pack);
    if (active == 0) return;
    if (!staged_) stage_rows(last, last ? active : size_);
    for (int first = 0; first < active; first += batch_rows) {
      label_batch(pack, strips + pack.first_strip, first, active);
    }
    __syncwarp();
  }

 private:
  static constexpr int line_bytes = PackedLayout{Steps}.line_bytes();
  static constexpr int chunks = 2 * Steps;
  static constexpr int slots_per_lane = capacity / warp_lanes;

  /// Rows that are scored at a time. A quad holds the scores of the rows 8 i + lane / 4.
  static constexpr int batch_rows = 32;
  static constexpr int quad_rows = batch_rows / 8;

  /// The lowest bit of each byte says that the row's bound fails in that model of the pack.
  static constexpr unsigned model_bits = 0x01010101;

  /// The model bits, and the row's slot in the rest of the first byte.
  struct Entry {
    unsigned bits;

    [[nodiscard]] __device__ int slot() const { return static_cast<int>(bits >> 1 & 127); }
    [[nodiscard]] __device__ bool active(int member) const { return (bits >> 8 * member & 1) != 0; }
  };
  static_assert(capacity <= 128);

  [[nodiscard]] __device__ Entry* queue() const {
    return reinterpret_cast<Entry*>(lines_ + capacity * line_bytes);
  }

  [[nodiscard]] __device__ RowTerms& terms(int slot) const {
    return *reinterpret_cast<RowTerms*>(lines_ + slot * line_bytes + 16 * chunks);
  }

  /// Lists the rows that are active in any model of the pack, and returns their number.
  __device__ __forceinline__ int queue_active_rows(const Pack& pack) const {
    unsigned active = 0;  // a byte for each model, with a bit for each of the lane's slots
#pragma unroll 1
    for (int member = 0; member < pack.count; ++member) {
      if (!pass_.covers(pack.models[member])) continue;
      const ModelLabels labels(pass_, pack.models[member]);
      active |=
          labels.active_among<slots_per_lane>(first_ + lane_rank(), warp_lanes, first_ + size_)
          << 8 * member;
    }
    int queued = 0;
#pragma unroll
    for (int i = 0; i < slots_per_lane; ++i) {
      const unsigned models = active >> i & model_bits;
      const unsigned lanes = __ballot_sync(all_lanes, models != 0);
      if (models != 0) {
        queue()[queued + __popc(lanes & ((1U << lane_rank()) - 1))] =
            Entry{models | (i * warp_lanes + lane_rank()) << 1};
      }
      queued += __popc(lanes);
    }
    if (pass_.tally != nullptr) {
      atomicAdd(&pass_.tally->half_rows, __popc(active));
      if (lane_rank() == 0) {
        atomicAdd(&pass_.tally->half_centers, queued * pack.strips * strip_centers);
      }
    }
    __syncwarp();
    return queued;
  }

  /// Stages `count` rows: those in the queue if `queued`, or else the first ones.
  __device__ __forceinline__ void stage_rows(bool queued, int count) {
    const auto slot_of = [&](int entry) { return queued ? queue()[entry].slot() : entry; };
    const int chunk = lane_rank() % chunks;
    const bool inside = 8 * chunk < screen_.rows.pitch;
    const __half* values =
        screen_.rows.values + first_ * screen_.rows.pitch + (inside ? 8 * chunk : 0);
#pragma unroll 4
    for (int entry = lane_rank() / chunks; entry < count; entry += warp_lanes / chunks) {
      const int slot = slot_of(entry);
      cp_async_16(lines_ + slot * line_bytes + 16 * chunk, values + slot * screen_.rows.pitch,
                  inside ? 16 : 0);
    }
    cp_async_commit();
    RowTerms loaded[slots_per_lane];
#pragma unroll
    for (int i = 0; i < slots_per_lane; ++i) {
      loaded[i] =
          screen_.rows.terms[first_ + slot_of(min(i * warp_lanes + lane_rank(), count - 1))];
    }
#pragma unroll
    for (int i = 0; i < slots_per_lane; ++i) {
      const int entry = i * warp_lanes + lane_rank();
      if (entry < count) terms(slot_of(entry)) = loaded[i];
    }
    if (pass_.tally != nullptr && lane_rank() == 0) atomicAdd(&pass_.tally->packed_reads, count);
    cp_async_wait<0>();
    __syncwarp();
    staged_ = true;
  }

  /// Scores the entries from `first` on. Those past `end` repeat the last.
  __device__ __forceinline__ void score(const Pack& pack, const Strip<Steps>* strips, int first,
                                        int end, PackedTopTwo (&found)[quad_rows]) const {
    const auto slot_at = [&](int offset) { return queue()[min(first + offset, end - 1)].slot(); };

    // Load the rows' fragments once, for all strips.
    std::uint32_t rows[quad_rows / 2][Steps][4];
#pragma unroll
    for (int m = 0; m < quad_rows / 2; ++m) {
      const unsigned char* line =
          lines_ + slot_at(16 * m + lane_rank() % 16) * line_bytes + lane_rank() / 16 * 16;
#pragma unroll
      for (int step = 0; step < Steps; ++step) ldmatrix_x4(rows[m][step], line + 32 * step);
    }
    float errors[quad_rows];
#pragma unroll
    for (int i = 0; i < quad_rows; ++i) errors[i] = terms(slot_at(8 * i + lane_rank() / 4)).error;

    // Multiply by each strip, and keep the top two in registers.
    unsigned label = pack.label(0, lane_rank() % 4);
    const unsigned stride = pack.label(1, 0);
    const Strip<Steps>* const last = strips + pack.strips;
#pragma unroll 2
    for (const Strip<Steps>* strip = strips; strip < last; ++strip, label += stride) {
      const float4 two = reinterpret_cast<const float4*>(strip->terms)[lane_rank() % 4];
      float scores[quad_rows / 2][4];
#pragma unroll
      for (int i = 0; i < quad_rows; ++i) {
        scores[i / 2][i % 2 * 2] = HalfBound::start(errors[i], {two.x, two.y});
        scores[i / 2][i % 2 * 2 + 1] = HalfBound::start(errors[i], {two.z, two.w});
      }
#pragma unroll
      for (int step = 0; step < Steps; ++step) {
        const uint2 centers = strip->fragments[step][lane_rank()];
#pragma unroll
        for (int m = 0; m < quad_rows / 2; ++m) {
          mma_m16n8k16(scores[m], rows[m][step], centers.x, centers.y);
        }
      }
#pragma unroll
      for (int i = 0; i < quad_rows; ++i) {
        found[i].offer(scores[i / 2][i % 2 * 2], label);
        found[i].offer(scores[i / 2][i % 2 * 2 + 1], label + 1);
      }
    }
  }

  __device__ __forceinline__ void label_batch(const Pack& pack, const Strip<Steps>* strips,
                                              int first, int end) const {
    PackedTopTwo found[quad_rows];
    score(pack, strips, first, end, found);

    // Each lane decides four rows of its own model, or one row of a model that the quad shares.
    const bool lone = pack.count == 1;
    const int lane = lane_rank() % 4;
    if (lone) {
      found[0] = PackedTopTwo::exchange(PackedTopTwo::exchange(found[0], found[1], 1),
                                        PackedTopTwo::exchange(found[2], found[3], 1), 2);
    }
    const int model = pack.models[lane];
    const ModelLabels labels(pass_, model);
#pragma unroll
    for (int i = 0; i < quad_rows; ++i) {
      const int index = first + 8 * (lone ? lane : i) + lane_rank() / 4;
      if ((lone && i > 0) || index >= end) break;
      const Entry entry = queue()[index];
      if (!lone && !entry.active(lane)) continue;
      const int label = found[i].label();
      const CenterTerms center = lone ? strips[label / strip_centers].terms[label % strip_centers]
                                      : strips[label / 2].terms[2 * lane + label % 2];
      decide(labels, model, entry.slot(), found[i], center);
    }
  }

  __device__ __forceinline__ void decide(const ModelLabels& labels, int model, int slot,
                                         PackedTopTwo found, CenterTerms center) const {
    const auto row = static_cast<std::int32_t>(first_ + slot);
    const RowTerms own = terms(slot);
    const float cutoff = screen_.rows.bound.cutoff(found.best, own, center);
    if (!(found.second > cutoff)) return undecided_.add_row(model, row);
    labels.assign(
        row, found.label(),
        screen_.bound_gap(HalfBound::lower(found.second, own), HalfBound::upper(cutoff, own)));
  }

  const Pass& pass_;
  const HalfScreen& screen_;
  const Undecided& undecided_;
  std::int64_t first_;
  int size_;
  unsigned char* lines_;
  bool staged_ = false;
};

/// Blocks that read the same rows for different sections are neighbors, and meet in the L2 cache.
template <int Steps>
__global__ void __launch_bounds__(block_threads, 2)
    screen_packed(Pass pass, HalfScreen screen, Undecided undecided, Packs packs) {
  const int warps = block_size() / warp_lanes;
  const auto section = static_cast<int>(blockIdx.x % packs.sections);
  auto* strips =
      reinterpret_cast<Strip<Steps>*>(dynamic_shared() + PackedLayout{Steps}.bytes(warps, 0));

  // Stage the centers of this section's packs that have a model to label.
  int last = -1;  // the last such pack
  for (int index = section; index < packs.count; index += packs.sections) {
    const Pack& pack = packs.packs[index];
    if (__any_sync(all_lanes, pass.covers(pack.models[lane_rank() % pack_lanes])) == 0) continue;
    stage_pack(pass.models, screen, pack, strips);
    last = index;
  }
  if (last < 0) return;
  __syncthreads();

  // Each warp strides over tiles of rows, with no further block barrier.
  constexpr std::int64_t tile_rows = PackedTile<Steps>::capacity;
  const std::int64_t stride = gridDim.x / packs.sections * warps * tile_rows;
  const std::int64_t warp = blockIdx.x / packs.sections * warps + warp_rank();
  for (std::int64_t first = pass.range.begin + warp * tile_rows; first < pass.range.end;
       first += stride) {
    PackedTile<Steps> tile(pass, screen, undecided, first);
    for (int index = section; index <= last; index += packs.sections) {
      tile.label(packs.packs[index], strips, index == last);
    }
  }
}

}  // namespace warpmeans::cuda
