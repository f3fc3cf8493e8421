// The direct screen, for rows whose codes would cost more than they save: a single pass against few
// centers, or tight clusters far apart. It reads float32 or float64 rows where they lie, with the
// columns along a vector, and sums squared direct differences in their own type.
//
// With u = 2^-24, a sum rounds at most cols + 6 times and twice more when it is scaled, which moves
// its root by half as many u. `float_screen_error` covers those, the steps below and the canonical
// distance's own rounding. Rounding a center to float32 moves its distances by at most its
// residual. Squares that underflow take less than cols * 2^-149 from a sum, and so less than 2^-63
// from its root; scaled, that is below 2^-23.
//
// Scores are capped at 2^66. One that overflowed float32 was above 2^127 * 2^-60 once scaled, so a
// capped score is still a lower bound. If the least score is capped, every center is within the
// cutoff.
#include <cmath>
#include <type_traits>

#include "kernels/cpu/assign/screen.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/assign/direct_screen.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/assign/top_two-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpmeans::cpu::HWY_NAMESPACE::direct {

constexpr float highest_score = 0x1p66F;
constexpr float underflow_error = 0x1p-23F;

/// There are no codes of rows, but passes are planned by what a row takes in the cache.
int row_words(int cols) { return cols; }

/// The header and the values each start a cache line.
constexpr int values_word = 16;
int center_words(int cols) { return values_word + round_up(cols, 16); }

void encode_rows(const ScreenedRows& /*source*/, std::int64_t /*first_panel*/,
                 std::int64_t /*panels*/, const Workspace& /*workspace*/, Word* /*codes*/) {}

void encode_center(const double* center, int cols, const ScreenScaling& scaling,
                   const Workspace& /*workspace*/, Word* code) {
  double square = 0;
  for (int col = 0; col < cols; ++col) {
    const auto value = static_cast<float>(std::clamp(center[col], -0x1p127, 0x1p127));
    memcpy(code + values_word + col, &value, sizeof value);
    square += (center[col] - value) * (center[col] - value);
  }
  CenterHeader header{};
  header.residual = static_cast<float>(std::min(std::sqrt(square) * scaling.scale, 0x1p60));
  memcpy(code, &header, sizeof header);
}

/// Packs `count` vectors into one by adding neighboring lanes. Packing as many as there are lanes,
/// at once or in stages, leaves the total of sums[i] in lane i.
template <int count, class D>
HWY_INLINE hn::Vec<D> totals(D d, const hn::Vec<D>* sums) {
  if constexpr (count == 1) {
    return sums[0];
  } else {
    const hn::Vec<D> low = totals<count / 2>(d, sums);
    const hn::Vec<D> high = totals<count / 2>(d, sums + count / 2);
    return hn::Add(ConcatEven(d, high, low), ConcatOdd(d, high, low));
  }
}

/// Scores panels against a model's centers.
template <class Real>
class Scorer {
 public:
  HWY_INLINE Scorer(const ScreenedRows& source, const LabelJob& job)
      : rows_(source.rows),
        k_(job.k),
        squared_scale_(static_cast<Real>(source.scaling.scale * source.scaling.scale)) {
    if constexpr (std::is_same_v<Real, double>) {
      centers_ = job.centers;
      stride_ = padded(rows_.cols);
    } else {
      centers_ = reinterpret_cast<const float*>(job.codes + values_word);
      stride_ = center_words(rows_.cols);
    }
  }

  /// Writes 16 scores for each center.
  HWY_INLINE void operator()(const Panel& panel, float* scores) const {
    const Real* rows[panel_rows];
    for (int i = 0; i < panel_rows; ++i) rows[i] = rows_.typed<Real>(panel.rows[i]).first;
    score_from<std::min(4, width)>(0, rows, scores);
  }

 private:
  using Tag = hn::CappedTag<Real, panel_rows>;
  static constexpr Tag d{};
  static constexpr int width = static_cast<int>(hn::MaxLanes(d));
  using Vector = hn::Vec<Tag>;

  template <int count>
  HWY_INLINE void score_from(int center, const Real* const* rows, float* scores) const {
    for (; center + count <= k_; center += count) {
      for (int row = 0; row < panel_rows; row += width) {
        Vector parts[count][count];
        for (int tile = 0; tile < count; ++tile) {
          sum_tile<count>(rows + row + tile * (width / count), center, tile, parts);
        }
        for (int j = 0; j < count; ++j) {
          store(totals<count>(d, parts[j]), scores + (center + j) * std::int64_t{panel_rows} + row);
        }
      }
    }
    if constexpr (count > 1) score_from<count / 2>(center, rows, scores);
  }

  HWY_INLINE void store(Vector sums, float* scores) const {
    const Vector scaled =
        hn::Min(hn::Mul(sums, hn::Set(d, squared_scale_)), hn::Set(d, highest_score));
    if constexpr (std::is_same_v<Real, float>) {
      hn::Store(scaled, d, scores);
    } else {
      constexpr hn::Rebind<float, Tag> narrow;
      hn::Store(hn::DemoteTo(narrow, scaled), narrow, scores);
    }
  }

  /// `count` centers against so many rows that there is a sum for each lane. Each center's sums are
  /// packed into parts[center][tile].
  template <int count>
  HWY_INLINE void sum_tile(const Real* const* rows, int center, int tile,
                           Vector (&parts)[count][count]) const {
    constexpr int height = width / count;
    Vector sums[width];
    for (Vector& sum : sums) sum = hn::Zero(d);
    // The last vector ends with the row, so it may overlap the one before.
    const std::int64_t last = rows_.cols - width;
    std::int64_t col = 0;
    for (; col < last; col += width) add_columns<count, false>(rows, center, col, 0, sums);
    add_columns<count, true>(rows, center, last, col - last, sums);
    for (int j = 0; j < count; ++j) parts[j][tile] = totals<height>(d, sums + j * height);
  }

  /// One vector of columns, of which the first `overlap` have been added already if `overlaps`.
  template <int count, bool overlaps>
  HWY_INLINE void add_columns(const Real* const* rows, int center, std::int64_t col,
                              std::int64_t overlap, Vector (&sums)[width]) const {
    constexpr int height = width / count;
    Vector values[count];
    for (int j = 0; j < count; ++j)
      values[j] = hn::LoadU(d, centers_ + (center + j) * stride_ + col);
#pragma GCC unroll 16
    for (int i = 0; i < height; ++i) {
      const Vector row = hn::LoadU(d, rows[i] + col);
      prefetch_beyond(rows[i] + col, ahead_);
      for (int j = 0; j < count; ++j) {
        Vector gap = hn::Sub(row, values[j]);
        if constexpr (overlaps) gap = hn::IfThenZeroElse(hn::FirstN(d, overlap), gap);
        sums[j * height + i] = hn::MulAdd(gap, gap, sums[j * height + i]);
      }
    }
  }

  Rows rows_;
  int k_;
  Real squared_scale_;
  const Real* centers_;
  std::int64_t stride_;
  /// The next panel, or for narrow rows a later one.
  std::size_t ahead_ = std::max<std::size_t>(panel_rows * rows_.cols * sizeof(Real), 4096);
};

struct Outcome {
  alignas(64) std::int32_t labels[panel_rows];
  /// The highest score within each row's cutoff.
  alignas(64) float limits[panel_rows];
  float least_margin;
};

/// Returns the rows whose second center is within the cutoff. `absolute_error` bounds a distance's
/// absolute error.
HWY_INLINE LaneSet find_top_two(const float* scores, int k, float error, float absolute_error,
                                Outcome& out) {
  const Ints highest = hn::BitCast(di, hn::Set(df, highest_score));
  Floats margins = hn::Set(df, no_cutoff);
  LaneSet undecided = 0;
  for (int lane = 0; lane < panel_rows; lane += lanes) {
    // Scores are never negative, so their bits are ordered as they are.
    TopTwo top_two{highest, highest, hn::Zero(di)};
    for (int center = 0; center < k; ++center) {
      top_two(center,
              hn::BitCast(di, hn::Load(df, scores + std::int64_t{center} * panel_rows + lane)));
    }
    const Floats best =
        hn::Add(hn::Sqrt(hn::BitCast(df, top_two.best)), hn::Set(df, 2 * absolute_error));
    const Floats cutoff = hn::Mul(best, hn::Set(df, 1 + error));
    const Floats margin =
        hn::MulSub(hn::Sqrt(hn::BitCast(df, top_two.second)), hn::Set(df, 1 - error), cutoff);
    const Floats limit = hn::Mul(cutoff, hn::Set(df, 1 + 2 * error));
    hn::Store(top_two.label, di, out.labels + lane);
    hn::Store(hn::Mul(limit, limit), df, out.limits + lane);
    undecided |= lanes_of(df, hn::Le(margin, hn::Zero(df))) << lane;
    margins = hn::Min(margins, margin);
  }
  out.least_margin = hn::GetLane(hn::MinOfLanes(df, margins));
  return undecided;
}

template <class Real>
HWY_INLINE int label_as(const ScreenedRows& source, std::int64_t first_panel, std::int64_t panels,
                        const LabelJob& job, const Workspace& workspace, Move* moves,
                        Tally& tally) {
  const int cols = source.rows.cols;
  const float error = float_screen_error(cols);
  float residual = 0;
  for (int center = 0; center < job.k && std::is_same_v<Real, float>; ++center) {
    residual = std::max(residual,
                        header_of(job.codes + std::int64_t{center} * center_words(cols)).residual);
  }
  const Scorer<Real> scorer(source, job);
  auto* scores = static_cast<float*>(workspace.scores);
  Recorder recorder(source, job, moves);
  const std::int64_t end = first_panel + panels;
  for (std::int64_t base = first_panel; base < end; base += group_panels) {
    const auto group = static_cast<int>(std::min<std::int64_t>(group_panels, end - base));
    std::uint64_t active = ~std::uint64_t{0} >> (group_panels - group);
    if (job.bound_gaps != nullptr && !job.gaps_fresh) {
      active &= ~still_safe(job.bound_gaps + base, group, job.joint_drift);
    }
    for (; active != 0; active &= active - 1) {
      const std::int64_t index = base + std::countr_zero(active);
      const Panel panel(source.order, index);
      scorer(panel, scores);
      Outcome screened;
      const LaneSet undecided =
          find_top_two(scores, job.k, error, residual + underflow_error, screened) &
          real_lanes(source.order, index);
      if (job.bound_gaps != nullptr) job.bound_gaps[index] = std::max(screened.least_margin, 0.0F);
      if (undecided != 0) {
        const std::span survivors(workspace.survivors,
                                  find_survivors(scores, job.k, nullptr, screened.limits, undecided,
                                                 workspace.survivors));
        const int pairs = count_pairs(survivors);
        Verdict verdict{};
        confirm(source, panel, undecided, survivors, pairs, job.centers, workspace, verdict,
                nullptr);
        for (LaneSet rest = undecided; rest != 0; rest &= rest - 1) {
          screened.labels[std::countr_zero(rest)] = verdict.labels[std::countr_zero(rest)];
        }
        tally.confirmed += pairs;
      }
      recorder.record_lanes(index, recorder.changes(index, screened.labels), screened.labels);
    }
  }
  return recorder.moved();
}

/// Rows are in their own order. With `bound_gaps`, `first_panel` is a multiple of 16.
int label(const ScreenedRows& source, std::int64_t first_panel, std::int64_t panels,
          const Word* /*codes*/, const LabelJob& job, const Workspace& workspace, Move* moves,
          Tally& tally) {
  return source.rows.type == ElementType::float64
             ? label_as<double>(source, first_panel, panels, job, workspace, moves, tally)
             : label_as<float>(source, first_panel, panels, job, workspace, moves, tally);
}

}  // namespace warpmeans::cpu::HWY_NAMESPACE::direct

namespace warpmeans::cpu::HWY_NAMESPACE {
Screen direct_screen() {
  using namespace direct;
  return {row_words, center_words, encode_rows, encode_center, label};
}
}  // namespace warpmeans::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmeans::cpu {

HWY_EXPORT(direct_screen);

Screen direct_screen() { return HWY_DYNAMIC_DISPATCH(direct_screen)(); }

bool suits_direct_screen(const ScreenedRows& source) {
  const Rows& rows = source.rows;
  return (rows.type == ElementType::float32 || rows.type == ElementType::float64) &&
         rows.cols >= panel_rows && rows.strides.col == 1 && rows.scales == nullptr &&
         source.scaling.scale >= 0x1p-30 && source.scaling.scale <= 0x1p40;
}

}  // namespace warpmeans::cpu
#endif
