// The heuristics that fill in a plan's automatic choices. The `Labeler` asks once for each set of
// models.
#include "backends/cuda/plan.hpp"

#include "backends/cuda/model_set.hpp"
#include "backends/cuda/platform/context.hpp"
#include "kernels/cuda/assign/tensor_core/packs.hpp"

namespace warpmeans::cuda {

Screen choose_screen(const Plan& plan, const Card& card, bool half_allowed, int cols,
                     const ModelSet& models) {
  const bool narrow_allowed = cols <= max_narrow_cols;
  const bool packed_allowed = half_allowed && cols <= max_packed_cols &&
                              models.max_k() <= max_packed_k &&
                              card.blocks_that_fit(PackedLayout::for_cols(cols).bytes(
                                  plan.packed_warps, divide_up(models.max_k(), strip_centers))) > 0;
  if (plan.screen == Screen::wide || (plan.screen == Screen::narrow && narrow_allowed) ||
      (plan.screen == Screen::half && half_allowed) ||
      (plan.screen == Screen::packed && packed_allowed)) {
    return plan.screen;
  }
  const Screen tensor = packed_allowed ? Screen::packed : Screen::half;
  if (!narrow_allowed) return half_allowed && models.clusters() >= 4 ? tensor : Screen::wide;
  // The narrow kernel takes two instructions for each column and center, and the tensor cores about
  // six for a center. They need a copy of the rows, which costs about a thousand a row. In few
  // columns, many centers lie closer than float16 can tell.
  const bool tensor_gains = cols > 8 && models.clusters() * narrow_width(cols) > 512;
  return half_allowed && tensor_gains ? tensor : Screen::narrow;
}

HalfTile choose_half_tile(const Plan& plan, const Card& card, std::int64_t rows, int cols,
                          int max_k, int models) {
  // Eight warps fill the registers of a multiprocessor, so a block of four should leave shared
  // memory for a second.
  const auto fits = [&](const HalfTile& tile, int blocks) {
    return card.blocks_that_fit(HalfLayout(tile, cols).bytes) >= blocks;
  };
  if (plan.half_tile.threads() > 0 && fits(plan.half_tile, 1)) return plan.half_tile;

  // Deep slabs halve the barriers, unless they add much padding.
  const int depth = 8 * round_up(cols, 64) <= 9 * round_up(cols, 32) ? 64 : 32;
  const bool one_center_tile = max_k <= warp_tile;
  const bool few_rows = rows * models < std::int64_t{128} * card.multiprocessors;
  // Rows that stay resident are read once. Where they must stream, the largest tile keeps the
  // traffic within what the L2 cache delivers, and its short side goes along the rows so that
  // those of all blocks stay in that cache.
  const struct {
    HalfTile tile;
    int blocks;
    bool suits;
  } candidates[] = {
      {{1, 4, depth, true}, 1, few_rows && max_k > 2 * warp_tile},
      {{4, 1, depth, true}, 2, true},
      {{4, 1, 32, false}, 1, one_center_tile},
      {{4, 2, depth, true}, 1, true},
      {{2, 4, depth, false}, 1, max_k > 2 * warp_tile},
      {{4, 2, depth, false}, 1, true},
  };
  for (const auto& [tile, blocks, suits] : candidates) {
    if (suits && fits(tile, blocks)) return tile;
  }
  return {2, 2, 32, false};
}

}  // namespace warpmeans::cuda
