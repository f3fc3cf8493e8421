// The 16-bit screen, the default for narrow rows. It quantizes to a uniform grid, and searches as
// top_two-inl.hpp does.
//
// Rows and centers are rounded to integers after scaling, and the distance between two grid points
// is computed exactly, as |x|^2 + |c|^2 - 2 x.c in 32-bit integers. Scaling and rounding move a
// coordinate by at most 1/2 + 2^15 * scaling_error < 0.51, so by the triangle inequality a true
// distance is within 2 * 0.51 * sqrt(cols) of the grid's. Another 0.05 covers the float32 square
// roots of distances below 2^16, and the canonical distance's own rounding.
//
// Codes stay within a ball of radius 2^15, so no sum overflows. A row outside it is not screened.
// A center outside it is projected onto it, which brings it no farther from any row inside.
#include <cmath>

#include "kernels/cpu/assign/screen.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/assign/short_screen.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/assign/top_two-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpmeans::cpu::HWY_NAMESPACE::shorts {

int value_words(int cols) { return divide_up(cols, 2); }

/// After its values, a row has |x|^2 / 2, rounded down, or -1 if it is outside the ball.
int row_words(int cols) { return value_words(cols) + 1; }
int center_words(int cols) { return header_words + value_words(cols); }

/// Leaves room for rounding. Rows are held to the same margin again, so they lie inside this.
double center_radius(int cols) { return 32760 - std::sqrt(cols); }

/// Completes a panel whose values are in place.
HWY_INLINE void measure_rows(Word* panel, int cols, std::int32_t radius) {
  const int words = value_words(cols);
  for (int lane = 0; lane < panel_rows; lane += lanes) {
    if (cols % 2 != 0) {  // the last word took in the start of the next row
      Word* last = panel + (words - 1) * panel_rows + lane;
      hn::Store(hn::And(hn::Load(di, last), hn::Set(di, 0xffff)), di, last);
    }
    Ints square = hn::Zero(di);
    Ints wrapped = hn::Zero(di);  // a word adds less than 2^31, so a sum turns negative first
    for (int word = 0; word < words; ++word) {
      const Ints pair = hn::Load(di, panel + word * panel_rows + lane);
      square = hn::Add(square, Shorts::multiply_add(pair, pair, hn::Zero(di)));
      wrapped = hn::Or(wrapped, square);
    }
    const auto outside =
        hn::Or(hn::Lt(wrapped, hn::Zero(di)), hn::Gt(square, hn::Set(di, radius * radius)));
    hn::Store(hn::IfThenElse(outside, hn::Set(di, -1), hn::ShiftRight<1>(square)), di,
              panel + words * panel_rows + lane);
  }
}

void encode_rows(const ScreenedRows& source, std::int64_t first_panel, std::int64_t panels,
                 const Workspace& workspace, Word* codes) {
  const int cols = source.rows.cols;
  const std::int64_t panel_words = std::int64_t{row_words(cols)} * panel_rows;
  const auto radius = static_cast<std::int32_t>(center_radius(cols) - std::sqrt(cols));
  const hn::Rebind<std::uint16_t, decltype(di)> ds;
  const hn::RebindToUnsigned<decltype(di)> du;
  // Each step covers several panels of narrow rows, so that it never waits on the last one's
  // stores.
  const std::int64_t together = divide_up(panel_rows, cols);
  for (std::int64_t base = 0; base < panels; base += together, codes += together * panel_words) {
    const std::int64_t count = std::min(together, panels - base);
    stage_scaled(source.rows, source.order, first_panel + base, count, source.scaling,
                 workspace.scaled, cols);
    auto* rounded = reinterpret_cast<std::uint16_t*>(workspace.packed);
    const float* scaled = workspace.scaled;
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count * cols * panel_rows; i += lanes) {
      const Floats value =
          hn::Clamp(hn::Load(df, scaled + i), hn::Set(df, -32767), hn::Set(df, 32767));
      // Adding 1.5 * 2^23 rounds to an integer, which the low bits of the sum then hold.
      const auto shifted = hn::BitCast(du, hn::Add(value, hn::Set(df, 0x1.8p23F)));
      hn::StoreU(hn::TruncateTo(ds, shifted), ds, rounded + i);
    }
    for (std::int64_t i = 0; i < count; ++i, rounded += cols * panel_rows) {
      if (cols == 2) {  // two columns fill a word, so these are in a panel's order as they are
        memcpy(codes + i * panel_words, rounded, panel_rows * sizeof(Word));
      } else {
        transpose_words(rounded, cols * sizeof *rounded, value_words(cols),
                        codes + i * panel_words);
      }
    }
    for (std::int64_t i = 0; i < count; ++i) measure_rows(codes + i * panel_words, cols, radius);
  }
}

/// Stores -c and starts at |c|^2 / 2, rounded down, so that a score is |c|^2 / 2 - x.c.
void encode_center(const double* center, int cols, const ScreenScaling& scaling,
                   const Workspace& /*workspace*/, Word* code) {
  double square = 0;
  for (int col = 0; col < cols; ++col) {
    square += (center[col] - scaling.origin[col]) * (center[col] - scaling.origin[col]);
  }
  const double scale = std::min(scaling.scale, center_radius(cols) / std::sqrt(square));
  std::int32_t code_square = 0;
  for (int word = 0; word < value_words(cols); ++word) {
    std::int16_t pair[2] = {};
    for (int col = 2 * word; col < std::min(cols, 2 * word + 2); ++col) {
      pair[col % 2] =
          static_cast<std::int16_t>(std::rint((scaling.origin[col] - center[col]) * scale));
    }
    code_square += pair[0] * pair[0] + pair[1] * pair[1];
    memcpy(code + header_words + word, pair, sizeof pair);
  }
  const CenterHeader header{code_square / 2, scale < scaling.scale ? 1 : 0, 0, 0, 0, 0};
  memcpy(code, &header, sizeof header);
}

struct Code : Shorts {
  /// Scores are half squares, so distances are in units of sqrt(2). This is just above its inverse.
  static constexpr float to_units = 0.70710683F;

  static int words(int cols) { return value_words(cols); }
  static float error(int cols) { return short_screen_error(cols) * to_units; }

  /// Both halves were rounded down, so half the grid's squared distance is in [sum, sum + 1].
  static HWY_INLINE Floats cutoff(Ints best, Ints half_square, float error) {
    const Ints most = hn::Add(hn::Add(best, half_square), hn::Set(di, 1));
    return hn::Add(hn::Sqrt(hn::ConvertTo(df, most)), hn::Set(df, 2 * error));
  }

  static HWY_INLINE Floats distance(Ints score, Ints half_square, float /*error*/) {
    return hn::Sqrt(hn::ConvertTo(df, hn::Max(hn::Add(score, half_square), hn::Zero(di))));
  }

  static std::int32_t limit(float cutoff, Word half_square, float /*error*/) {
    const double limit = double{cutoff} * cutoff - half_square + 1;
    return static_cast<std::int32_t>(std::min<double>(limit, unbounded));
  }
};

int label(const ScreenedRows& source, std::int64_t first_panel, std::int64_t panels,
          const Word* codes, const LabelJob& job, const Workspace& workspace, Move* moves,
          Tally& tally) {
  const auto with = [&](int words) HWY_ATTR __attribute__((always_inline)) {
    return label_by_top_two<Code>(source, first_panel, panels, codes, words, job, workspace, moves,
                                  tally);
  };
  // A constant width removes the innermost loop where it would run only a few times.
  switch (const int words = value_words(source.rows.cols)) {
    case 1: return with(1);
    case 2: return with(2);
    case 4: return with(4);
    default: return with(words);
  }
}

}  // namespace warpmeans::cpu::HWY_NAMESPACE::shorts

namespace warpmeans::cpu::HWY_NAMESPACE {
Screen short_screen() {
  using namespace shorts;
  return {row_words, center_words, encode_rows, encode_center, label};
}
}  // namespace warpmeans::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmeans::cpu {

HWY_EXPORT(short_screen);

Screen short_screen() { return HWY_DYNAMIC_DISPATCH(short_screen)(); }

float short_screen_error(int cols) { return 1.02F * std::sqrt(static_cast<float>(cols)) + 0.05F; }

}  // namespace warpmeans::cpu
#endif
