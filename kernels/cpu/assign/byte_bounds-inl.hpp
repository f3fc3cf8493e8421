// The codes and error bound of the 8-bit screen: scalar quantization with measured residuals.
// byte_screen.cpp includes it once for each instruction set.
//
// In scaled units, a row is x = x' + r and a center is c = c' + s, where x' and c' are 8-bit
// integers times a quantum of their own and r and s are what rounding left. Then x.c - x'.c' = r.c
// + x'.s, so by Cauchy-Schwarz, |x|^2 + |c|^2 - 2 x'.c' is within 2 (|r| |c| + |x'| |s|) of the
// squared distance D. The integer product is exact. Lengths are measured in float32 and widened by
// `sum_error`, and residuals also by the error of scaling.
//
// That leaves |x|^2, |c|^2 and at most 16 float32 operations, which err by at most e (|x| + |c|)^2
// with e = sum_error(cols). As |c| <= |x| + sqrt(D), that is at most e (8 |x|^2 + 2 D). The first
// part goes into each bound. The second, with the canonical distance's far smaller rounding, is the
// relative `margin` that is applied wherever a bound is used.
#if defined(WARPMEANS_BYTE_BOUNDS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPMEANS_BYTE_BOUNDS_INL
#undef WARPMEANS_BYTE_BOUNDS_INL
#else
#define WARPMEANS_BYTE_BOUNDS_INL
#endif

#include <cmath>
#include <limits>

#include "kernels/cpu/assign/products-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpmeans::cpu::HWY_NAMESPACE::bytes {

constexpr float infinity = std::numeric_limits<float>::infinity();

/// Beyond these coordinates squares could overflow, and below the last they could underflow. A far
/// row is not screened. A far center is over sqrt(far_square) away from every other row.
constexpr float far_row = 0x1p35F;
constexpr float far_center = 0x1p50F;
constexpr float far_square = 0x1p98F;
constexpr float tiny = 0x1p-30F;

/// What follows the values of a panel's rows. `square` is negative for a far row.
enum class RowField : std::uint8_t { quantum, square, length, residual, count };

inline int value_words(int cols) { return divide_up(cols, 4); }
inline int row_words(int cols) { return value_words(cols) + static_cast<int>(RowField::count); }
/// A center has two codes. The second is that of what the first left, and serves close calls only.
inline int center_words(int cols) { return 2 * (header_words + value_words(cols)); }

/// A sum of squares is rounded cols / lanes times in its lane; the rest covers the other steps.
inline float sum_error(int cols) {
  return static_cast<float>(divide_up(cols, lanes) + 32) * 0x1p-24F;
}
inline float margin(int cols) { return 3 * sum_error(cols); }

HWY_INLINE std::int64_t field_offset(int words, RowField which, int lane) {
  return (words + static_cast<std::int64_t>(which)) * panel_rows + lane;
}

HWY_INLINE Floats load_field(const Word* panel, int words, RowField which, int lane) {
  return hn::BitCast(df, hn::Load(di, panel + field_offset(words, which, lane)));
}

struct Rounded {
  float quantum;
  float square;
  /// Upper bounds.
  float length;
  float residual;
  std::int32_t sum;
};

/// Rounds scaled values, padded with zeros, to integers within `limit`. If one reaches `far`, the
/// integers are all 0 and `square` is -1.
HWY_INLINE Rounded round_to_bytes(const float* values, int cols, float limit, float far,
                                  std::int8_t* out) {
  Floats top = hn::Set(df, tiny);
  for (int col = 0; col < cols; col += lanes)
    top = hn::Max(top, hn::Abs(hn::Load(df, values + col)));
  const float largest = hn::GetLane(hn::MaxOfLanes(df, top));
  const int stride = round_up(cols, panel_rows);
  if (largest >= far) {
    std::fill_n(out, stride, 0);
    return {0, -1, 0, 0, 0};
  }
  const float quantum = largest / limit;
  const Floats inverse = hn::Set(df, limit / largest);
  const hn::Rebind<std::int8_t, decltype(di)> db;
  Floats squares = hn::Zero(df);
  Floats residuals = hn::Zero(df);
  Ints sums = hn::Zero(di);
  for (int col = 0; col < stride; col += lanes) {
    const Floats value = hn::Load(df, values + col);
    const Ints code = hn::NearestInt(hn::Mul(value, inverse));
    const Floats residual = hn::NegMulAdd(hn::ConvertTo(df, code), hn::Set(df, quantum), value);
    squares = hn::MulAdd(value, value, squares);
    residuals = hn::MulAdd(residual, residual, residuals);
    sums = hn::Add(sums, code);
    hn::StoreU(hn::DemoteTo(db, code), db, out + col);
  }
  const float square = hn::GetLane(hn::SumOfLanes(df, squares));
  const float widen = 1 + sum_error(cols);
  const float length = std::sqrt(square) * widen + tiny;
  const float residual = std::sqrt(hn::GetLane(hn::SumOfLanes(df, residuals))) * widen +
                         2 * scaling_error * length + tiny;
  return {quantum, square, length + residual, residual, hn::GetLane(hn::SumOfLanes(di, sums))};
}

inline void encode_rows(const ScreenedRows& source, std::int64_t first_panel, std::int64_t panels,
                        const Workspace& workspace, Word* codes) {
  const int cols = source.rows.cols;
  const int words = value_words(cols);
  const std::int64_t stride = round_up(cols, panel_rows);
  auto* packed = reinterpret_cast<std::int8_t*>(workspace.packed);
  for (std::int64_t index = 0; index < panels; ++index, codes += row_words(cols) * panel_rows) {
    stage_scaled(source.rows, source.order, first_panel + index, 1, source.scaling,
                 workspace.scaled, stride);
    for (int lane = 0; lane < panel_rows; ++lane) {
      const Rounded row = round_to_bytes(workspace.scaled + lane * stride, cols, 127, far_row,
                                         packed + lane * stride);
      codes[field_offset(words, RowField::quantum, lane)] = cast_bits<Word>(row.quantum);
      codes[field_offset(words, RowField::square, lane)] = cast_bits<Word>(row.square);
      codes[field_offset(words, RowField::length, lane)] = cast_bits<Word>(row.length);
      codes[field_offset(words, RowField::residual, lane)] = cast_bits<Word>(row.residual);
    }
    // The instruction wants unsigned rows, so add 128. A center's start takes it out again.
    for (std::int64_t i = 0; i < stride * panel_rows; ++i) packed[i] ^= std::int8_t{-128};
    transpose_words(packed, stride, words, codes);
  }
}

inline void encode_center(const double* center, int cols, const ScreenScaling& scaling,
                          const Workspace& workspace, Word* code) {
  for (int col = 0; col < cols; ++col) {
    workspace.scaled[col] = static_cast<float>((center[col] - scaling.origin[col]) * scaling.scale);
  }
  auto* digits = reinterpret_cast<std::int8_t*>(workspace.packed);
  const auto append = [&](const Rounded& rounded, float square, float residual) HWY_ATTR {
    const CenterHeader header{-128 * rounded.sum, 0,           -2 * rounded.quantum, square,
                              2 * rounded.length, 2 * residual};
    memcpy(code, &header, sizeof header);
    code = std::copy_n(workspace.packed, value_words(cols), code + header_words);
  };
  const Rounded first =
      round_to_bytes(workspace.scaled, cols, Bytes::center_limit, far_center, digits);
  append(first, first.square < 0 ? far_square : first.square, first.residual);
  for (int col = 0; col < cols; ++col) workspace.scaled[col] -= first.quantum * digits[col];
  const Rounded second =
      round_to_bytes(workspace.scaled, cols, Bytes::center_limit, far_center, digits);
  // Scaling and that subtraction err in proportion to the whole center.
  append(second, 0, second.residual + 2 * scaling_error * first.length);
}

/// Bounds one vector of rows against `count` listed centers. Returns the least upper bound,
/// without |x|^2.
template <int count>
HWY_INLINE Floats bound_block(const Word* rows, int words, const Word* codes,
                              const std::int32_t* listed, Floats low_square, float* lower,
                              Floats least) {
  const Word* centers[count];
  for (int j = 0; j < count; ++j) {
    centers[j] = codes + std::int64_t{listed[j]} * 2 * (header_words + words);
  }
  Ints sums[count];
  multiply<Bytes>(rows, words, centers, sums);
  const Floats quantum = load_field(rows, words, RowField::quantum, 0);
  const Floats length = load_field(rows, words, RowField::length, 0);
  const Floats residual = load_field(rows, words, RowField::residual, 0);
#pragma GCC unroll 16
  for (int j = 0; j < count; ++j) {
    const CenterHeader center = header_of(centers[j]);
    const Floats score = hn::MulAdd(hn::Mul(hn::ConvertTo(df, sums[j]), quantum),
                                    hn::Set(df, center.factor), hn::Set(df, center.square));
    const Floats error = hn::MulAdd(residual, hn::Set(df, center.length),
                                    hn::Mul(length, hn::Set(df, center.residual)));
    hn::Store(hn::Add(hn::Sub(score, error), low_square), df, lower + j * panel_rows);
    least = hn::Min(least, hn::Add(score, error));
  }
  return least;
}

/// Writes lower bounds for the listed centers, before `margin`, and the limit past which such a
/// bound rules a center out. The list is padded to a multiple of 4. Meanwhile, starts loading the
/// panel `ahead`.
HWY_INLINE void bound_panel(const Word* panel, int cols, const Word* codes,
                            const std::int32_t* listed, int slots, const Word* ahead, float* lower,
                            float* limits) {
  const int words = value_words(cols);
  const int burst = divide_up(8 * row_words(cols), slots);
  int fetched = 0;
  for (int lane = 0; lane < panel_rows; lane += lanes) {
    const Word* rows = panel + lane;
    const Floats square = load_field(rows, words, RowField::square, 0);
    const Floats rounding = hn::MulAdd(square, hn::Set(df, 8 * sum_error(cols)), hn::Set(df, tiny));
    const Floats low_square = hn::Sub(square, rounding);
    Floats least = hn::Set(df, infinity);
    int slot = 0;
    for (; slot + 4 < slots; slot += 8) {
      for (int i = 0; i < burst && fetched < row_words(cols); ++i) {
        __builtin_prefetch(ahead + std::int64_t{panel_rows} * fetched++, 0, 2);
      }
      least = bound_block<8>(rows, words, codes, listed + slot, low_square,
                             lower + std::int64_t{slot} * panel_rows + lane, least);
    }
    if (slot < slots) {
      least = bound_block<4>(rows, words, codes, listed + slot, low_square,
                             lower + std::int64_t{slot} * panel_rows + lane, least);
    }
    const Floats upper = hn::Add(least, hn::Add(square, rounding));
    // A far row has no bounds, and a far center no upper bound.
    const auto unknown =
        hn::Or(hn::Lt(square, hn::Zero(df)), hn::Gt(upper, hn::Set(df, far_square / 2)));
    hn::Store(hn::IfThenElse(unknown, hn::Set(df, infinity),
                             hn::Mul(upper, hn::Set(df, 1 + 3 * margin(cols)))),
              df, limits + lane);
  }
}

/// Tightens the survivors' lower bounds, and the limits, with the centers' second codes: x'.s is
/// then known but for the second residual.
HWY_INLINE void sharpen(const Word* panel, int cols, const Word* codes,
                        std::span<const Survivor> survivors, float* lower, float* limits) {
  constexpr int block = 4;
  const int words = value_words(cols);
  for (int lane = 0; lane < panel_rows; lane += lanes) {
    const Word* rows = panel + lane;
    const Floats quantum = load_field(rows, words, RowField::quantum, 0);
    const Floats length = load_field(rows, words, RowField::length, 0);
    const Floats residual = load_field(rows, words, RowField::residual, 0);
    const Floats rounding = hn::MulAdd(load_field(rows, words, RowField::square, 0),
                                       hn::Set(df, 8 * sum_error(cols)), hn::Set(df, tiny));
    Floats least = hn::Set(df, infinity);
    for (std::size_t first = 0; first < survivors.size(); first += block) {
      const Word* seconds[block];
      for (int j = 0; j < block; ++j) {
        const std::int64_t center = survivors[std::min(first + j, survivors.size() - 1)].center;
        seconds[j] = codes + (2 * center + 1) * (header_words + words);
      }
      Ints sums[block];
      multiply<Bytes>(rows, words, seconds, sums);
#pragma GCC unroll 4
      for (int j = 0; j < block; ++j) {
        if (first + j >= survivors.size()) break;
        const CenterHeader coarse = header_of(seconds[j] - (header_words + words));
        const CenterHeader fine = header_of(seconds[j]);
        float* at = lower + std::int64_t{survivors[first + j].slot} * panel_rows + lane;
        const Floats rise =
            hn::MulAdd(hn::Mul(hn::ConvertTo(df, sums[j]), quantum), hn::Set(df, fine.factor),
                       hn::Mul(length, hn::Set(df, coarse.residual - fine.residual)));
        const Floats bound = hn::Add(hn::Load(df, at), rise);
        const Floats error = hn::MulAdd(residual, hn::Set(df, coarse.length),
                                        hn::MulAdd(length, hn::Set(df, fine.residual), rounding));
        hn::Store(bound, df, at);
        least = hn::Min(least, hn::MulAdd(error, hn::Set(df, 2), bound));
      }
    }
    const Floats limit = hn::Load(df, limits + lane);
    const Floats tighter = hn::Min(limit, hn::Mul(least, hn::Set(df, 1 + 3 * margin(cols))));
    hn::Store(hn::IfThenElse(hn::Lt(limit, hn::Set(df, infinity)), tighter, limit), df,
              limits + lane);
  }
}

}  // namespace warpmeans::cpu::HWY_NAMESPACE::bytes
HWY_AFTER_NAMESPACE();

#endif
