// How `screen_packed` lays small models side by side along the GEMM's N, and its shared memory
// layout. `PackedScreen` fills these in on the host.
#pragma once

#include <cstdint>

#include "kernels/common/portable.hpp"

namespace warpmeans::cuda {

inline constexpr int max_packed_cols = 128;
inline constexpr int max_packed_k = 128;

/// A strip is the eight centers of one mma. It leaves each lane of a quad two of them.
inline constexpr int strip_centers = 8;
inline constexpr int pack_lanes = 4;

/// Models that are scored together. Several take one lane of a quad each, so that a lane sees all
/// the scores of a row and a model. A lone one is spread over the four.
struct Pack {
  /// A lane with no model of its own repeats another's.
  std::int32_t models[pack_lanes];
  std::int32_t count;
  std::int32_t strips;
  /// Where its strips start in shared memory.
  std::int32_t first_strip;

  /// The first of the two centers that `lane` of a quad has in `strip`.
  [[nodiscard]] WM_SHARED int label(int strip, int lane) const {
    return count == 1 ? strip_centers * strip + 2 * lane : 2 * strip;
  }
};

/// A block takes one section: every `sections`-th pack. There are several only if one would not
/// fit, or to give the card enough blocks.
struct Packs {
  const Pack* packs = nullptr;
  std::int32_t count = 0;
  std::int32_t sections = 0;
  /// The most in any section.
  std::int32_t strips = 0;
};

/// Sizes for rows that are padded to `steps` of 16 columns: 1, 2, 4 or 8.
struct PackedLayout {
  int steps;

  WM_SHARED static constexpr PackedLayout for_cols(int cols) {
    return {cols <= 16 ? 1 : cols <= 32 ? 2 : cols <= 64 ? 4 : 8};
  }

  /// Rows that a warp holds at a time.
  [[nodiscard]] WM_SHARED constexpr int rows() const {
    return steps == 1 ? 128 : steps < 8 ? 64 : 32;
  }

  /// A row's terms follow its values, and make an odd number of 16-byte chunks: neighboring rows
  /// then fall in different banks.
  [[nodiscard]] WM_SHARED constexpr int line_bytes() const { return 32 * steps + 16; }

  /// The lines, and a queue of four bytes for each.
  [[nodiscard]] WM_SHARED constexpr int warp_bytes() const { return rows() * (line_bytes() + 4); }

  /// The centers' terms, and then their values.
  [[nodiscard]] WM_SHARED constexpr int strip_bytes() const {
    return strip_centers * (8 + 32 * steps);
  }

  [[nodiscard]] WM_SHARED constexpr int bytes(int warps, int strips) const {
    return warps * warp_bytes() + strips * strip_bytes();
  }
};

}  // namespace warpmeans::cuda
