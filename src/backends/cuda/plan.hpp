// Tuning: which kernels the `Labeler` and the update launch, and with what tile sizes. A plan
// changes time, never a result.
//
// The defaults come from instruction counts, and have not been tuned on a card. A known hard case
// is separate blobs that many centers divide: they lie far from the origin, where float16 is
// coarse, so many rows go on to the float32 screen and meet every center there.
#pragma once

#include <cstdint>

#include "kernels/cuda/assign/tensor_core/half_tile.hpp"
#include "kernels/cuda/assign/yinyang/groups.hpp"
#include "kernels/cuda/views.hpp"

namespace warpmeans::cuda {

struct Card;
class ModelSet;

enum class Screen : std::uint8_t { automatic, narrow, wide, half, packed };

enum class Use : std::uint8_t { automatic, always, never };

inline bool chosen(Use use, bool pays) { return use == Use::automatic ? pays : use == Use::always; }

/// Public calls use the defaults. Tests and bench/cuda_plans.cu pass others to `make_backend`.
struct Plan {
  /// A screen that the card or the rows do not allow gives way to the automatic choice.
  Screen screen = Screen::automatic;
  /// Likewise for a tile that does not fit. No warps means automatic.
  HalfTile half_tile = {};
  /// Warps in a block of the packed screen: at most 8.
  int packed_warps = 8;
  /// Whether its models may share a pack.
  bool shared_packs = true;
  /// Whole warps, at most 128.
  int narrow_threads = 128;
  /// Threads of `screen_wide` along the centers, when rows are plenty: a power of two.
  int wide_lanes = 32;
  /// The most cells in the table through which a block sums its moved rows.
  int table_cells = 4096;
  /// Whether rows keep Hamerly bounds.
  bool row_bounds = true;
  /// Whether rows may skip the centers that did not move (`screen_moved`). Needs `row_bounds`.
  Use moved_lists = Use::automatic;
  /// Whether rows are sorted so that their tiles may skip Yinyang groups. Needs `row_bounds`, at
  /// least four center tiles, and memory.
  Use yinyang = Use::automatic;
  /// The most groups in a model: a multiple of 4, up to 64.
  int max_groups = max_yinyang_groups;
  /// Steps that are launched kernel by kernel before a graph takes over. Building one costs about
  /// as much as several steps of a small job, so short fits go without.
  int graph_after = 4;
  /// Rows * centers * columns that the float32 screen takes between two chances to cancel. Faster
  /// and slower kernels scale it.
  std::int64_t terms_per_launch = std::int64_t{1} << 39;
  /// On the card. If given, it counts the work of the screens.
  Tally* tally = nullptr;
};

inline constexpr int max_narrow_cols = 32;

/// The padded width of a narrow row: 4 or a multiple of 8.
inline int narrow_width(int cols) { return cols <= 4 ? 4 : round_up(cols, 8); }

/// The first screen, which all active rows go through.
Screen choose_screen(const Plan& plan, const Card& card, bool half_allowed, int cols,
                     const ModelSet& models);

/// The thread block tile of `screen_half`.
HalfTile choose_half_tile(const Plan& plan, const Card& card, std::int64_t rows, int cols,
                          int max_k, int models);

}  // namespace warpmeans::cuda
