// The interface of the CPU's four screens, which the labeler in src/backends/cpu/assign calls. A
// screen holds rows and centers as quantized *codes*, and bounds every distance from those. The
// centers that it cannot rule out are a row's *survivors*. A row with several is *undecided*, and
// `confirm` labels it by canonical distance.
#pragma once

#include <cstdint>

#include "kernels/common/rows.hpp"
#include "kernels/cpu/panel.hpp"
#include "kernels/cpu/stage.hpp"

namespace warpmeans::cpu {

/// Codes are packed into 32-bit words. In a panel, word w of all 16 rows lies together.
using Word = std::int32_t;

/// Precedes the words of a center.
struct CenterHeader {
  /// What its products with rows are added to.
  std::int32_t start;
  /// Nonzero if the center lies outside the screen's range: its code gives lower bounds only.
  std::int32_t outside;
  /// For the 8-bit screen: -2 * quantum, |c|^2, and twice the lengths of c and of its residual.
  float factor;
  float square;
  float length;
  float residual;
};

inline constexpr int header_words = sizeof(CenterHeader) / sizeof(Word);

WM_SHARED CenterHeader header_of(const Word* code) {
  CenterHeader header;
  memcpy(&header, code, sizeof header);
  return header;
}

/// A center that the screen could not rule out for some rows of a panel.
struct Survivor {
  std::int32_t center;
  /// Where its scores are.
  std::int32_t slot;
  LaneSet lanes;
};

/// Lower bounds stay finite.
inline constexpr double largest_lower_bound = 0x1p100;

/// A row that changed cluster. `from` is -1 the first time.
struct Move {
  std::int32_t row;
  std::int32_t from;
  std::int32_t to;
};

/// One worker's scratch memory. Rows in `scaled` and `staged` keep their padding at zero.
struct Workspace {
  /// One panel each.
  float* scaled;
  Word* packed;
  double* staged;
  double* columns;
  /// Two sets of `slots` entries each, which is more than there are centers.
  std::int64_t slots;
  void* scores;
  std::int32_t* listed;
  Survivor* survivors;
};

struct ScreenedRows {
  Rows rows;
  RowOrder order;
  ScreenScaling scaling;
};

/// What a screen needs of one model for one pass.
struct LabelJob {
  int k;
  /// Padded float64 values.
  const double* centers;
  const Word* codes;
  bool any_outside;
  /// In the order of the panels. If `fresh`, they hold nothing yet.
  std::int32_t* labels;
  bool fresh;

  /// Null, or lower bounds on how much farther other centers are than the rows' own, in scaled
  /// units. The 8-bit screen keeps one per tile and center, after Elkan. The others keep one per
  /// panel, after Hamerly.
  float* bound_gaps;
  int tile_panels;
  /// If true, `bound_gaps` holds nothing yet.
  bool gaps_fresh;
  /// If false, the 8-bit screen measures the gaps only on a few tiles, as a probe.
  bool measure_gaps;
  /// Upper bounds on each center's move since the last pass, 0 only if it did not move, and on
  /// the two largest moves together.
  const float* drift;
  float joint_drift;
  /// Whether so many centers moved that finding the others is not worth while.
  bool mostly_moved;
};

/// What a pass did, from which the next one is planned.
struct Tally {
  /// Canonical distances measured.
  std::int64_t confirmed = 0;
  /// Centers that probe tiles had, and those that they could not skip.
  std::int64_t probed = 0;
  std::int64_t probed_listed = 0;
};

struct Screen {
  /// Words per row in a panel, and per center with its header.
  int (*row_words)(int cols);
  int (*center_words)(int cols);
  void (*encode_rows)(const ScreenedRows&, std::int64_t first_panel, std::int64_t panels,
                      const Workspace&, Word* codes);
  void (*encode_center)(const double* center, int cols, const ScreenScaling&, const Workspace&,
                        Word* code);
  /// Labels the rows of whole tiles, whose `codes` are given. If `moves` is given, lists the rows
  /// that changed there and returns their number.
  int (*label)(const ScreenedRows&, std::int64_t first_panel, std::int64_t panels,
               const Word* codes, const LabelJob&, const Workspace&, Move* moves, Tally&);
};

/// 16-bit codes on one grid for all rows.
Screen short_screen();

/// The scaling should put nearly all rows within this distance of its origin.
inline constexpr double scaling_radius = 30000;

/// By how much a scaled distance can differ from that between two 16-bit codes.
float short_screen_error(int cols);

/// The scaled values as float32.
Screen float_screen();

/// The relative error of its distances.
float float_screen_error(int cols);

/// The rows where they lie, with no codes. Only for those that suit it.
Screen direct_screen();
bool suits_direct_screen(const ScreenedRows& source);

/// 8-bit codes, with a quantum for each row and center, for up to `byte_screen_max_cols` columns.
Screen byte_screen();
inline constexpr int byte_screen_max_cols = 1 << 16;

/// For seeding: writes 16 lower bounds on the scaled squared distances to each of `count` centers
/// with 8-bit `codes`.
void byte_screen_bounds(const Word* panel, int cols, const Word* codes, int count,
                        const Workspace& workspace, float* lower);

}  // namespace warpmeans::cpu
