// The thread block tile of `screen_half` and `screen_moved`, and their shared memory layout.
// `choose_half_tile` picks the tile on the host.
//
// The scores are a GEMM whose M is the rows, N the centers and K the columns. Each warp takes a
// tile of 64 x 64, because its 8 ldmatrix for 16 columns then take as long as its 32 mma at
// Hopper's peak rate. A *center tile* is the 64 centers of a warp tile, and a *slab* is CUTLASS's
// K-tile: the columns that one stage of the pipeline holds.
#pragma once

#include "kernels/common/portable.hpp"
#include "kernels/cuda/views.hpp"

namespace warpmeans::cuda {

/// Stages of the cp.async pipeline, for slabs of `depth` columns.
WM_SHARED constexpr int half_stages(int depth) { return depth == 64 ? 3 : 4; }

struct HalfTile {
  /// Warps along M and N: 1, 2 or 4 each, and between 2 and 8 warps in all.
  int row_warps = 0;
  int center_warps = 0;
  /// Columns in a slab: 32 or 64.
  int depth = 0;
  /// Whether all slabs of the rows stay in shared memory, so that only centers stream.
  bool resident = false;

  [[nodiscard]] WM_SHARED int threads() const { return 32 * row_warps * center_warps; }
  [[nodiscard]] WM_SHARED int rows() const { return warp_tile * row_warps; }
  [[nodiscard]] WM_SHARED int centers() const { return warp_tile * center_warps; }
};

/// Byte offsets in dynamic shared memory, which starts with the slabs of the rows.
struct HalfLayout {
  static constexpr int top_two_bytes = 20;

  /// The number of slabs in a row.
  int slabs;
  int center_slabs;
  int center_terms;
  int row_terms;
  /// By center warp and row.
  int top_two;
  int queue;
  int bytes;

  HalfLayout(const HalfTile& tile, int cols) : slabs(divide_up(cols, tile.depth)) {
    const int stages = half_stages(tile.depth);
    center_slabs = (tile.resident ? slabs : stages) * tile.rows() * tile.depth * 2;
    center_terms = center_slabs + stages * tile.centers() * tile.depth * 2;
    row_terms = center_terms + stages * tile.centers() * 8;
    top_two = row_terms + tile.rows() * 8;
    queue = top_two + tile.center_warps * tile.rows() * top_two_bytes;
    bytes = queue + 2 * tile.rows() * 4;
  }
};

}  // namespace warpmeans::cuda
