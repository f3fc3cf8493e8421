// The search of the 16-bit and float32 screens: keep each row's top two, and confirm the rows whose
// second is too close. A panel keeps the least gap between the two as its Hamerly bound, and is
// skipped while that exceeds the centers' moves. Included once for each instruction set.
//
// A Code has the number of `words` of values in a row, which one word of its own follows, negative
// if the row is out of range. Its `multiply_add` builds scores that are ordered as integers. Of a
// score, `distance` and `cutoff` make two lengths: a center whose distance passes the best center's
// cutoff is farther than that center, by at least the excess. `limit` is the highest score within a
// cutoff.
#if defined(WARPMEANS_TOP_TWO_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPMEANS_TOP_TWO_INL
#undef WARPMEANS_TOP_TWO_INL
#else
#define WARPMEANS_TOP_TWO_INL
#endif

#include <bit>
#include <limits>

#include "kernels/cpu/assign/confirm.hpp"
#include "kernels/cpu/assign/products-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpmeans::cpu::HWY_NAMESPACE {

constexpr std::int32_t unbounded = std::numeric_limits<std::int32_t>::max();

/// Calls use(center, scores) for each center, with its scores for one vector of a panel's rows.
template <class Code, int count = 8, class Use>
HWY_INLINE void score(const Word* rows, int words, const Word* codes, int first, int k, Use& use) {
  for (; first + count <= k; first += count) {
    const Word* centers[count];
    for (int j = 0; j < count; ++j) {
      centers[j] = codes + std::int64_t{first + j} * (header_words + words);
    }
    Ints sums[count];
    multiply<Code>(rows, words, centers, sums);
#pragma GCC unroll 16
    for (int j = 0; j < count; ++j) use(first + j, sums[j]);
    if (count < 8) {
      first += count;
      break;
    }
  }
  if constexpr (count > 1) score<Code, count / 2>(rows, words, codes, first, k, use);
}

/// Keeps the two least scores of each row.
struct TopTwo {
  Ints best;
  Ints second;
  Ints label;

  HWY_INLINE void operator()(int center, Ints scores) {
    label = hn::IfThenElse(hn::Lt(scores, best), hn::Set(di, center), label);
    second = hn::Min(second, hn::Max(best, scores));
    best = hn::Min(best, scores);
  }
};

struct StoreScores {
  std::int32_t* out;

  HWY_INLINE void operator()(int center, Ints scores) const {
    hn::Store(scores, di, out + std::int64_t{center} * panel_rows);
  }
};

/// A panel's outcome.
struct Screened {
  alignas(64) std::int32_t labels[panel_rows];
  alignas(64) float cutoff[panel_rows];
};

constexpr float no_cutoff = 0x1p100F;

/// Returns the rows whose second center is within the cutoff. `least` receives the least margin.
template <class Code>
HWY_INLINE LaneSet screen_panel(const Word* panel, int words, const Word* codes, int k, float error,
                                Screened& out, Floats& least) {
  least = hn::Set(df, no_cutoff);
  LaneSet undecided = 0;
  for (int lane = 0; lane < panel_rows; lane += lanes) {
    TopTwo top_two{hn::Set(di, unbounded), hn::Set(di, unbounded), hn::Zero(di)};
    score<Code>(panel + lane, words, codes, 0, k, top_two);
    hn::Store(top_two.label, di, out.labels + lane);

    const Ints own = hn::Load(di, panel + words * panel_rows + lane);
    const Floats cutoff =
        hn::IfThenElse(hn::RebindMask(df, hn::Lt(own, hn::Zero(di))), hn::Set(df, no_cutoff),
                       Code::cutoff(top_two.best, own, error));
    const Floats margin = hn::Sub(Code::distance(top_two.second, own, error), cutoff);
    hn::Store(cutoff, df, out.cutoff + lane);
    undecided |= lanes_of(df, hn::Le(margin, hn::Zero(df))) << lane;
    least = hn::Min(least, margin);
  }
  return k > 1 ? undecided : 0;
}

/// A projected center is nearer than the real one, so a row whose best center is one stays
/// undecided.
HWY_INLINE LaneSet nearest_is_projected(const LabelJob& job, int words, Screened& screened) {
  LaneSet found = 0;
  for (int lane = 0; lane < panel_rows; ++lane) {
    const std::int64_t nearest = screened.labels[lane];
    if (header_of(job.codes + nearest * (header_words + words)).outside == 0) continue;
    found |= 1U << lane;
    screened.cutoff[lane] = no_cutoff;
  }
  return found;
}

/// Gathers the rows that the screen leaves undecided into a panel of their own, which also gives
/// their values time to arrive from memory.
template <class Code>
class UndecidedRows {
 public:
  HWY_INLINE UndecidedRows(const ScreenedRows& source, const LabelJob& job,
                           const Workspace& workspace, Recorder& recorder, Tally& tally)
      : source_(source), job_(job), workspace_(workspace), recorder_(recorder), tally_(tally) {}

  /// `codes` points at the row's first word in its panel.
  HWY_INLINE void add(std::int32_t row, const Word* codes, int words, float cutoff, float error) {
    recorder_.prefetch(row);
    for (int word = 0; word < words; ++word) {
      workspace_.packed[word * panel_rows + count_] = codes[word * panel_rows];
    }
    limits_[count_] = Code::limit(cutoff, codes[words * panel_rows], error);
    rows_[count_] = row;
    if (++count_ == panel_rows) settle();
  }

  HWY_NOINLINE void settle() {
    if (count_ == 0) return;
    auto* scores = static_cast<std::int32_t*>(workspace_.scores);
    for (int lane = 0; lane < panel_rows; lane += lanes) {
      const StoreScores store{scores + lane};
      score<Code>(workspace_.packed + lane, Code::words(source_.rows.cols), job_.codes, 0, job_.k,
                  store);
    }
    const LaneSet undecided = (1U << count_) - 1;
    const std::span survivors(
        workspace_.survivors,
        find_survivors(scores, job_.k, nullptr, limits_, undecided, workspace_.survivors));
    const int pairs = count_pairs(survivors);
    Verdict verdict{};
    confirm(source_, Panel({count_, rows_}, 0), undecided, survivors, pairs, job_.centers,
            workspace_, verdict, nullptr);
    for (int i = 0; i < count_; ++i) recorder_.record(rows_[i], verdict.labels[i]);
    tally_.confirmed += pairs;
    count_ = 0;
  }

 private:
  alignas(64) std::int32_t limits_[panel_rows] = {};
  std::int32_t rows_[panel_rows] = {};
  int count_ = 0;
  const ScreenedRows& source_;
  const LabelJob& job_;
  const Workspace& workspace_;
  Recorder& recorder_;
  Tally& tally_;
};

constexpr int group_panels = 64;

/// Takes `drift` off the gaps of some panels, and returns those whose gap is still positive.
HWY_INLINE std::uint64_t still_safe(float* bound_gaps, int panels, float drift) {
  std::uint64_t safe = 0;
  for (int i = 0; i < panels; i += lanes) {
    const Floats rounded_down = hn::Set(df, 1 - 0x1p-22F);
    const Floats left = hn::MulSub(hn::LoadU(df, bound_gaps + i), rounded_down, hn::Set(df, drift));
    hn::StoreU(left, df, bound_gaps + i);
    safe |= std::uint64_t{lanes_of(df, hn::Gt(left, hn::Zero(df)))} << i;
  }
  return safe;
}

/// Rows are in their own order. With `bound_gaps`, `first_panel` is a multiple of 16.
template <class Code>
HWY_INLINE int label_by_top_two(const ScreenedRows& source, std::int64_t first_panel,
                                std::int64_t panels, const Word* codes, int words,
                                const LabelJob job, const Workspace& workspace, Move* moves,
                                Tally& tally) {
  const float error = Code::error(source.rows.cols);
  const std::int64_t panel_words = (words + 1) * panel_rows;
  Recorder recorder(source, job, moves);
  UndecidedRows<Code> undecided_rows(source, job, workspace, recorder, tally);
  const std::int64_t end = first_panel + panels;
  for (std::int64_t base = first_panel; base < end;
       base += group_panels, codes += group_panels * panel_words) {
    const auto group = static_cast<int>(std::min<std::int64_t>(group_panels, end - base));
    float* const bound_gaps = job.bound_gaps != nullptr ? job.bound_gaps + base : nullptr;
    std::uint64_t active = ~std::uint64_t{0} >> (group_panels - group);
    // A margin shrinks by at most the moves of two centers.
    if (bound_gaps != nullptr && !job.gaps_fresh)
      active &= ~still_safe(bound_gaps, group, job.joint_drift * Code::to_units);

    // First the arithmetic, with no branch on its results, so that successive panels overlap.
    Screened screened[group_panels];
    LaneSet undecided[group_panels];
    LaneSet changed[group_panels];
    std::uint64_t any_undecided = 0;
    std::uint64_t any_changed = 0;
    for (; active != 0; active &= active - 1) {
      const int i = std::countr_zero(active);
      Floats least;
      undecided[i] = screen_panel<Code>(codes + i * panel_words, words, job.codes, job.k, error,
                                        screened[i], least);
      if (job.any_outside) undecided[i] |= nearest_is_projected(job, words, screened[i]);
      if (bound_gaps != nullptr) {
        bound_gaps[i] =
            hn::GetLane(hn::MinOfLanes(df, least)) * static_cast<float>(undecided[i] == 0);
      }
      changed[i] = recorder.changes(base + i, screened[i].labels) & ~undecided[i];
      any_undecided |= std::uint64_t{undecided[i] != 0} << i;
      any_changed |= std::uint64_t{changed[i] != 0} << i;
    }

    // Then store the labels that changed, and queue the undecided rows.
    for (; any_changed != 0; any_changed &= any_changed - 1) {
      const int i = std::countr_zero(any_changed);
      recorder.record_lanes(base + i, changed[i], screened[i].labels);
    }
    for (; any_undecided != 0; any_undecided &= any_undecided - 1) {
      const int i = std::countr_zero(any_undecided);
      for (LaneSet rest = undecided[i] & real_lanes(source.order, base + i); rest != 0;
           rest &= rest - 1) {
        const int lane = std::countr_zero(rest);
        undecided_rows.add(static_cast<std::int32_t>((base + i) * panel_rows + lane),
                           codes + i * panel_words + lane, words, screened[i].cutoff[lane], error);
      }
    }
  }
  undecided_rows.settle();
  return recorder.moved();
}

}  // namespace warpmeans::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
