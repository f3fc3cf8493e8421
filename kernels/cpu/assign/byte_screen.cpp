// The 8-bit screen, for wide rows. byte_bounds-inl.hpp derives its error bound.
//
// It skips centers by Elkan's idea of one bound for each center, shared here by a tile of rows. A
// center's *gap* is a lower bound on how much farther it is from any row of the tile than that
// row's own center. By the triangle inequality the gap falls by at most the moves of those two
// centers, and while it is positive the tile skips the center.
#include <bit>

#include "kernels/cpu/assign/confirm.hpp"
#include "kernels/cpu/assign/screen.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/assign/byte_screen.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/assign/byte_bounds-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpmeans::cpu::HWY_NAMESPACE::bytes {

HWY_INLINE void pad_list(std::int32_t* listed, int slots) {
  std::fill_n(listed + slots, 3, listed[slots - 1]);
}

HWY_INLINE int list_all(int k, std::int32_t* listed) {
  for (int center = 0; center < k; ++center) listed[center] = center;
  pad_list(listed, k);
  return k;
}

/// A panel between its two steps. The next panel's first step runs in between, which gives the
/// undecided rows time to arrive from memory.
struct Pending {
  std::int64_t index;
  /// The centers that its tile meets, and their lower bounds.
  const std::int32_t* listed;
  int slots;
  float* lower;
  /// Rows with more than one survivor, and those survivors.
  LaneSet undecided;
  std::span<const Survivor> survivors;
  /// An upper bound on each row's squared distance to its own center.
  alignas(64) float limits[panel_rows];
  Verdict verdict;
};

/// The first step: bounds, and the labels of rows with a single survivor.
HWY_INLINE void screen_panel(const Word* codes, int cols, const LabelJob& job, const Word* ahead,
                             Survivor* survivors, Pending& panel) {
  bound_panel(codes, cols, job.codes, panel.listed, panel.slots, ahead, panel.lower, panel.limits);
  const int count =
      find_survivors(panel.lower, panel.slots, panel.listed, panel.limits, all_lanes, survivors);

  // A row is undecided if it has two survivors. Where many are, the centers' second codes help.
  const auto with_rivals = [&](std::span<const Survivor> among) {
    LaneSet seen = 0;
    LaneSet twice = 0;
    for (const Survivor& survivor : among) {
      twice |= seen & survivor.lanes;
      seen |= survivor.lanes;
    }
    return twice;
  };
  const std::span found(survivors, count);
  LaneSet undecided = with_rivals(found);
  // A canonical distance costs about as much as a dozen second products.
  if (std::popcount(undecided) * 12 > count + 8) {
    sharpen(codes, cols, job.codes, found, panel.lower, panel.limits);
    for (Survivor& survivor : found) {
      for (int lane = 0; lane < panel_rows; lane += lanes) {
        const Floats lower =
            hn::Load(df, panel.lower + std::int64_t{survivor.slot} * panel_rows + lane);
        survivor.lanes &= ~(lanes_of(df, hn::Gt(lower, hn::Load(df, panel.limits + lane))) << lane);
      }
    }
    undecided = with_rivals(found);
  }
  for (int lane = 0; lane < panel_rows; lane += lanes) {
    const Ints bits = hn::Set(di, 1) << hn::Iota(di, lane);
    Ints labels = hn::Zero(di);
    for (const Survivor& survivor : found) {
      const Ints survives = hn::Set(di, static_cast<std::int32_t>(survivor.lanes));
      labels = hn::IfThenElse(hn::TestBit(survives, bits), hn::Set(di, survivor.center), labels);
    }
    hn::Store(labels, di, panel.verdict.labels + lane);
  }

  // Keep only the survivors of undecided rows, for the second step.
  std::size_t contested = 0;
  for (int i = 0; i < count; ++i) {
    const Survivor survivor{survivors[i].center, survivors[i].slot, survivors[i].lanes & undecided};
    survivors[contested] = survivor;
    contested += survivor.lanes != 0 ? 1 : 0;
  }
  panel.undecided = undecided;
  panel.survivors = {survivors, contested};
}

/// The second step: the undecided rows' labels, and their bounds made tight. Returns the pairs
/// measured.
HWY_INLINE int settle(const ScreenedRows& source, const LabelJob& job, const Workspace& workspace,
                      Pending& panel) {
  if (panel.undecided == 0) return 0;
  const int pairs = count_pairs(panel.survivors);
  confirm(source, Panel(source.order, panel.index), panel.undecided, panel.survivors, pairs,
          job.centers, workspace, panel.verdict, panel.lower);
  const double squared_scale = source.scaling.scale * source.scaling.scale * (1 + 0x1p-20);
  for (LaneSet rest = panel.undecided; rest != 0; rest &= rest - 1) {
    const int lane = std::countr_zero(rest);
    panel.limits[lane] =
        static_cast<float>(panel.verdict.distances[lane] * squared_scale) + tiny * tiny;
  }
  return pairs;
}

/// Lowers the gap of each listed center to its least margin over the rows' own centers.
HWY_INLINE void measure_gaps(const Pending& panel, int cols, bool first_of_tile,
                             float* bound_gaps) {
  const Floats shrink = hn::Set(df, 1 - margin(cols));
  Floats own[panel_rows / lanes];
  for (int lane = 0; lane < panel_rows; lane += lanes) {
    own[lane / lanes] = hn::Sqrt(hn::Load(df, panel.limits + lane));
  }
  const float* lower = panel.lower;
  for (const std::int32_t center : std::span(panel.listed, panel.slots)) {
    Floats least = hn::Set(df, first_of_tile ? far_center : bound_gaps[center]);
    for (int lane = 0; lane < panel_rows; lane += lanes, lower += lanes) {
      const Floats distance = hn::Sqrt(hn::Max(hn::Load(df, lower), hn::Zero(df)));
      const auto is_own = hn::Eq(hn::Load(di, panel.verdict.labels + lane), hn::Set(di, center));
      least = hn::IfThenElse(hn::RebindMask(df, is_own), least,
                             hn::Min(least, hn::MulSub(distance, shrink, own[lane / lanes])));
    }
    bound_gaps[center] = hn::GetLane(hn::MinOfLanes(df, hn::Max(least, hn::Zero(df))));
  }
}

/// Takes the centers' moves off a tile's gaps, and lists its active centers: those that may have
/// caught up with a row's own center, and then the own centers too.
HWY_INLINE int list_active(std::span<const std::int32_t> labels, const LabelJob& job,
                           float* bound_gaps, std::int32_t* listed) {
  float own_drift = 0;
  for (const std::int32_t label : labels) own_drift = std::max(own_drift, job.drift[label]);
  // An active center is marked with -infinity. If neither it nor an own center has moved, the last
  // decision stands, however close it was. The factor rounds the gap down.
  const Floats active = hn::Set(df, -infinity);
  auto any = hn::FirstN(df, 0);
  for (int center = 0; center < job.k; center += lanes) {
    const Floats drift = hn::Add(hn::Load(df, job.drift + center), hn::Set(df, own_drift));
    const Floats left =
        hn::MulSub(hn::Load(df, bound_gaps + center), hn::Set(df, 1 - 0x1p-22F), drift);
    const auto caught = hn::And(hn::And(hn::Le(left, hn::Zero(df)), hn::Gt(drift, hn::Zero(df))),
                                hn::FirstN(df, job.k - center));
    hn::Store(hn::IfThenElse(caught, active, left), df, bound_gaps + center);
    any = hn::Or(any, caught);
  }
  if (hn::AllFalse(df, any)) return 0;
  for (const std::int32_t label : labels) bound_gaps[label] = -infinity;
  std::size_t slots = 0;
  for (int center = 0; center < job.k; center += lanes) {
    const auto marked =
        hn::And(hn::Eq(hn::Load(df, bound_gaps + center), active), hn::FirstN(df, job.k - center));
    hn::StoreU(hn::Compress(hn::Iota(di, center), hn::RebindMask(di, marked)), di, listed + slots);
    slots += hn::CountTrue(df, marked);
  }
  pad_list(listed, static_cast<int>(slots));
  return static_cast<int>(slots);
}

/// Probe tiles always measure their gaps, to show whether that would pay for all.
HWY_INLINE bool is_probe(std::int64_t tile) { return tile % 16 == 0; }

/// The gaps of the tile that holds a panel, if this pass measures them. Otherwise null.
HWY_INLINE float* measured_gap(const LabelJob& job, std::int64_t panel) {
  const std::int64_t tile = panel / job.tile_panels;
  const bool measures = job.bound_gaps != nullptr && (job.measure_gaps || is_probe(tile));
  return measures ? job.bound_gaps + tile * round_up(job.k, panel_rows) : nullptr;
}

/// Lists the centers that a tile has to meet, and returns their number.
HWY_INLINE int list_tile(const RowOrder& order, std::int64_t tile, const LabelJob& job,
                         std::int32_t* listed, Tally& tally) {
  if (job.bound_gaps == nullptr) return list_all(job.k, listed);
  const std::int64_t stride = round_up(job.k, panel_rows);
  const std::int64_t rows = std::int64_t{job.tile_panels} * panel_rows;
  float* const bound_gaps = job.bound_gaps + tile * stride;
  const bool measures = job.measure_gaps || is_probe(tile);
  // A gap that is not measured is 0, which still lets a tile skip the centers that did not move.
  const bool all = job.gaps_fresh || (!measures && job.mostly_moved);
  const std::span labels(job.labels + tile * rows,
                         job.labels + std::min((tile + 1) * rows, order.count));
  const int slots = all ? list_all(job.k, listed) : list_active(labels, job, bound_gaps, listed);
  if (all || (!measures && slots > 0)) std::fill_n(bound_gaps, stride, 0.0F);
  if (!all && is_probe(tile)) {
    tally.probed += job.k;
    tally.probed_listed += slots;
  }
  return slots;
}

int label(const ScreenedRows& source, std::int64_t first_panel, std::int64_t panels,
          const Word* codes, const LabelJob& job, const Workspace& workspace, Move* moves,
          Tally& tally) {
  const int cols = source.rows.cols;
  const std::int64_t panel_words = std::int64_t{row_words(cols)} * panel_rows;
  const std::int64_t end = first_panel + panels;
  Recorder recorder(source, job, moves);
  const auto finish = [&](Pending& panel) HWY_ATTR {
    tally.confirmed += settle(source, job, workspace, panel);
    if (float* bound_gaps = measured_gap(job, panel.index)) {
      measure_gaps(panel, cols, panel.index % job.tile_panels == 0, bound_gaps);
    }
    const std::int32_t* labels = panel.verdict.labels;
    recorder.record_lanes(panel.index, recorder.changes(panel.index, labels), labels);
  };

  // Panels and tiles take the two halves of the workspace in turn.
  Pending pending[2];
  std::int64_t panels_begun = 0;
  std::int64_t tiles_begun = 0;
  for (std::int64_t base = first_panel; base < end; base += job.tile_panels) {
    std::int32_t* listed = workspace.listed + tiles_begun % 2 * workspace.slots;
    const int slots = list_tile(source.order, base / job.tile_panels, job, listed, tally);
    if (slots == 0) continue;
    ++tiles_begun;
    for (std::int64_t index = base; index < std::min(base + job.tile_panels, end); ++index) {
      const std::int64_t half = panels_begun++ % 2;
      Pending& panel = pending[half];
      panel.index = index;
      panel.listed = listed;
      panel.slots = slots;
      panel.lower = static_cast<float*>(workspace.scores) + half * workspace.slots * panel_rows;
      const Word* own = codes + (index - first_panel) * panel_words;
      screen_panel(own, cols, job, index + 1 < end ? own + panel_words : own,
                   workspace.survivors + half * workspace.slots, panel);
      const Panel rows(source.order, index);
      for (LaneSet rest = panel.undecided; rest != 0; rest &= rest - 1) {
        recorder.prefetch(rows.rows[std::countr_zero(rest)]);
      }
      if (panels_begun > 1) finish(pending[1 - half]);
    }
  }
  if (panels_begun > 0) finish(pending[(panels_begun - 1) % 2]);
  return recorder.moved();
}

}  // namespace warpmeans::cpu::HWY_NAMESPACE::bytes

namespace warpmeans::cpu::HWY_NAMESPACE {

Screen byte_screen() {
  using namespace bytes;
  return {row_words, center_words, encode_rows, encode_center, label};
}

void byte_screen_bounds(const Word* panel, int cols, const Word* codes, int count,
                        const Workspace& workspace, float* lower) {
  using namespace bytes;
  alignas(64) float limits[panel_rows];
  auto* raw = static_cast<float*>(workspace.scores);
  bound_panel(panel, cols, codes, workspace.listed, list_all(count, workspace.listed), panel, raw,
              limits);
  for (int lane = 0; lane < panel_rows; lane += lanes) {
    const auto far =
        hn::Lt(load_field(panel, value_words(cols), RowField::square, lane), hn::Zero(df));
    const Floats shrink = hn::IfThenZeroElse(far, hn::Set(df, 1 - margin(cols)));
    for (int i = lane; i < count * panel_rows; i += panel_rows) {
      hn::Store(hn::Mul(hn::Load(df, raw + i), shrink), df, lower + i);
    }
  }
}

}  // namespace warpmeans::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmeans::cpu {

HWY_EXPORT(byte_screen);
HWY_EXPORT(byte_screen_bounds);

Screen byte_screen() { return HWY_DYNAMIC_DISPATCH(byte_screen)(); }

void byte_screen_bounds(const Word* panel, int cols, const Word* codes, int count,
                        const Workspace& workspace, float* lower) {
  HWY_DYNAMIC_DISPATCH(byte_screen_bounds)(panel, cols, codes, count, workspace, lower);
}

}  // namespace warpmeans::cpu
#endif
