// The float32 screen, for data that defeats the integer ones: tight clusters far apart.
//
// It sums squared direct differences of scaled values. With u = 2^-24, scaling moves a row x by at
// most 3u |x| and a center c, which is rounded once, by u |c| <= u (|x| + d), where d is their
// distance. Each row carries the 4u |x|, with 2^-60 for underflow. The sum rounds cols + 2 times,
// which moves its root by half as many u; `float_screen_error` covers those, the u d, the steps
// below and the canonical distance's own rounding.
//
// Values are clamped to a box, so no sum overflows. A row outside it is not screened. A center
// outside it is projected onto it, which brings it no farther from any row inside.
#include <cmath>

#include "kernels/cpu/assign/screen.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/assign/float_screen.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/assign/top_two-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpmeans::cpu::HWY_NAMESPACE::floats {

constexpr float box = 0x1p50F;

/// After its values, a row has its absolute error, or -1 if it is outside the box.
int row_words(int cols) { return cols + 1; }
int center_words(int cols) { return header_words + cols; }

void encode_rows(const ScreenedRows& source, std::int64_t first_panel, std::int64_t panels,
                 const Workspace& workspace, Word* codes) {
  const int cols = source.rows.cols;
  const Floats per_length = hn::Set(df, scaling_error * (1 + float_screen_error(cols)));
  for (std::int64_t index = 0; index < panels; ++index, codes += row_words(cols) * panel_rows) {
    stage_scaled(source.rows, source.order, first_panel + index, 1, source.scaling,
                 workspace.scaled, cols);
    transpose_words(workspace.scaled, cols * sizeof(float), cols, codes);
    for (int lane = 0; lane < panel_rows; lane += lanes) {
      Floats square = hn::Zero(df);
      Word* word = codes + lane;
      for (int col = 0; col < cols; ++col, word += panel_rows) {
        const Floats value =
            hn::Clamp(hn::BitCast(df, hn::Load(di, word)), hn::Set(df, -box), hn::Set(df, box));
        hn::Store(hn::BitCast(di, value), di, word);
        square = hn::MulAdd(value, value, square);
      }
      const Floats error = hn::MulAdd(hn::Sqrt(square), per_length, hn::Set(df, 0x1p-60F));
      const auto outside = hn::Ge(square, hn::Set(df, box * box / 4));
      hn::Store(hn::BitCast(di, hn::IfThenElse(outside, hn::Set(df, -1), error)), di, word);
    }
  }
}

void encode_center(const double* center, int cols, const ScreenScaling& scaling,
                   const Workspace& /*workspace*/, Word* code) {
  CenterHeader header{};
  for (int col = 0; col < cols; ++col) {
    const double value = (center[col] - scaling.origin[col]) * scaling.scale;
    header.outside |= std::abs(value) > box ? 1 : 0;
    code[header_words + col] =
        cast_bits<Word>(static_cast<float>(std::clamp<double>(value, -box, box)));
  }
  memcpy(code, &header, sizeof header);
}

/// Scores are never negative, so their bits are ordered as they are.
struct Code {
  static constexpr float to_units = 1;

  static int words(int cols) { return cols; }
  static float error(int cols) { return float_screen_error(cols); }

  static HWY_INLINE Ints multiply_add(Ints row, Ints center, Ints sum) {
    const Floats difference = hn::Sub(hn::BitCast(df, row), hn::BitCast(df, center));
    return hn::BitCast(di, hn::MulAdd(difference, difference, hn::BitCast(df, sum)));
  }

  static HWY_INLINE Floats cutoff(Ints best, Ints row_error, float error) {
    const Floats twice = hn::Mul(hn::BitCast(df, row_error), hn::Set(df, 2));
    return hn::Mul(hn::Add(hn::Sqrt(hn::BitCast(df, best)), twice), hn::Set(df, 1 + error));
  }

  static HWY_INLINE Floats distance(Ints score, Ints /*row_error*/, float error) {
    return hn::Mul(hn::Sqrt(hn::BitCast(df, score)), hn::Set(df, 1 - error));
  }

  static std::int32_t limit(float cutoff, Word /*row_error*/, float error) {
    const float root = cutoff * (1 + 2 * error);
    return cast_bits<std::int32_t>(root * root);
  }
};

int label(const ScreenedRows& source, std::int64_t first_panel, std::int64_t panels,
          const Word* codes, const LabelJob& job, const Workspace& workspace, Move* moves,
          Tally& tally) {
  return label_by_top_two<Code>(source, first_panel, panels, codes, source.rows.cols, job,
                                workspace, moves, tally);
}

}  // namespace warpmeans::cpu::HWY_NAMESPACE::floats

namespace warpmeans::cpu::HWY_NAMESPACE {
Screen float_screen() {
  using namespace floats;
  return {row_words, center_words, encode_rows, encode_center, label};
}
}  // namespace warpmeans::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmeans::cpu {

HWY_EXPORT(float_screen);

Screen float_screen() { return HWY_DYNAMIC_DISPATCH(float_screen)(); }

float float_screen_error(int cols) { return static_cast<float>(cols + 24) * 0x1p-24F; }

}  // namespace warpmeans::cpu
#endif
