// Measures a tile by direct differences into the first-level cache, and sums it there.
#include "kernels/cpu/silhouette/tile.hpp"

#include <algorithm>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/silhouette/tile.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpmeans::cpu::scoring::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
using Tag = hn::CappedTag<Real, 64 / sizeof(Real)>;
template <class Real>
using Vector = hn::Vec<Tag<Real>>;
template <class Real>
constexpr int lanes = static_cast<int>(hn::MaxLanes(Tag<Real>()));

/// Two vectors of scored rows meet this many tile rows in half of the registers.
constexpr int panel = HWY_TARGET <= HWY_AVX3 ? panel_rows : panel_rows / 2;

// The error of a float32 mean, in units of u: a term is rounded as a difference (2, once squared)
// and at most 33 times among its 32 columns, since what the total drops is carried into the next 32
// (Kahan's compensation); the total and its root add 2; a run adds 15 and a term 12, or a mirrored
// sum of four interleaved parts at most 17. The rest is float64. That is 64 at most.
constexpr int carry_cols = 32;

template <Metric metric, class V>
HWY_INLINE V add_difference(V sum, V a, V b) {
  const V difference = hn::Sub(a, b);
  if constexpr (metric == Metric::manhattan) return hn::Add(sum, hn::Abs(difference));
  return hn::MulAdd(difference, difference, sum);
}

/// Writes the distances from two vectors of scored rows to one panel, `group_rows` apart.
template <Metric metric, class Real>
HWY_INLINE void measure_panel(const Real* scored, const Real* rows, int cols, Real* distances) {
  const Tag<Real> tag;
  constexpr int width = lanes<Real>;
  const auto place = [distances](int i) { return distances + i / 2 * group_rows + i % 2 * width; };
  Vector<Real> sums[2 * panel];
#pragma GCC unroll 16
  for (auto& sum : sums) sum = hn::Zero(tag);

  for (int col = 0;;) {
    const int end = std::min(col + carry_cols, cols);
    do {
      const auto low = hn::Load(tag, scored + group_offset<Real>(0, col, cols));
      const auto high = hn::Load(tag, scored + group_offset<Real>(0, col, cols) + width);
#pragma GCC unroll 8
      for (int row = 0; row < panel; ++row) {
        const auto value = hn::Set(tag, rows[std::int64_t{row} * cols + col]);
        sums[2 * row] = add_difference<metric>(sums[2 * row], low, value);
        sums[2 * row + 1] = add_difference<metric>(sums[2 * row + 1], high, value);
      }
    } while (++col < end);
    if (col == cols) break;
#pragma GCC unroll 16
    for (int i = 0; i < 2 * panel; ++i) {
      const auto before = col == carry_cols ? hn::Zero(tag) : hn::Load(tag, place(i));
      const auto total = hn::Add(before, sums[i]);
      hn::Store(total, tag, place(i));
      sums[i] = hn::Sub(sums[i], hn::Sub(total, before));
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < 2 * panel; ++i) {
    const auto total = cols > carry_cols ? hn::Add(sums[i], hn::Load(tag, place(i))) : sums[i];
    hn::Store(metric == Metric::euclidean ? hn::Sqrt(total) : total, tag, place(i));
  }
}

/// Fills tile_size x group_rows `distances`.
template <Metric metric, class Real>
HWY_NOINLINE void measure(const TileJob<Real>& job, Real* distances) {
  const int cols = job.cols;
  for (int lane = 0; lane < group_rows; lane += 2 * lanes<Real>) {
    const Real* scored = job.group + group_offset<Real>(lane, 0, cols);
    for (int row = 0; row < job.tile_size; row += panel) {
      measure_panel<metric>(scored, job.tile + std::int64_t{row} * cols, cols,
                            distances + row * group_rows + lane);
    }
  }
}

template <class Real>
HWY_INLINE void mirror(const TileJob<Real>& job, Real* distances) {
  const Tag<Real> tag;
  for (int row = 0; row < job.tile_size; ++row) {
    Real* first = distances + row * group_rows;
    std::fill(first + job.group_size, first + group_rows, Real{0});
    Vector<Real> parts[4];
    for (int i = 0; i < 4; ++i) parts[i] = hn::Load(tag, first + i * lanes<Real>);
    for (int i = 4; i < group_rows / lanes<Real>; ++i) {
      parts[i % 4] = hn::Add(parts[i % 4], hn::Load(tag, first + i * lanes<Real>));
    }
    const auto sum = hn::Add(hn::Add(parts[0], parts[1]), hn::Add(parts[2], parts[3]));
    job.mirrored[row] = hn::GetLane(hn::SumOfLanes(tag, sum));
  }
}

/// Writes to `total` the sum of the `count` rows of `distances` that row_at(i) names.
template <class Real, class RowAt>
HWY_INLINE void sum_rows(const Real* distances, int count, RowAt row_at, Real* total) {
  const Tag<Real> tag;
  constexpr int width = lanes<Real>;
  constexpr int vectors = std::min(8, group_rows / width);
  for (int lane = 0; lane < group_rows; lane += vectors * width) {
    Vector<Real> sums[vectors];
    const Real* row = distances + row_at(0) * group_rows + lane;
    for (int v = 0; v < vectors; ++v) sums[v] = hn::Load(tag, row + v * width);
    for (int i = 1; i < count; ++i) {
      row = distances + row_at(i) * group_rows + lane;
      for (int v = 0; v < vectors; ++v) sums[v] = hn::Add(sums[v], hn::Load(tag, row + v * width));
    }
    for (int v = 0; v < vectors; ++v) hn::Store(sums[v], tag, total + lane + v * width);
  }
}

template <class Real>
HWY_INLINE void add_to_slot(const Real* values, double* slot) {
  const Tag<double> tag;
  for (int lane = 0; lane < group_rows; lane += lanes<double>) {
    Vector<double> wide;
    if constexpr (std::is_same_v<Real, double>) {
      wide = hn::Load(tag, values + lane);
    } else {
      wide = hn::PromoteTo(tag, hn::Load(hn::Rebind<Real, Tag<double>>(), values + lane));
    }
    hn::Store(hn::Add(hn::Load(tag, slot + lane), wide), tag, slot + lane);
  }
}

template <class Real>
HWY_INLINE void add_tile_of(const TileJob<Real>& job) {
  alignas(64) Real distances[tile_rows * group_rows];
  switch (job.metric) {
    case Metric::euclidean: measure<Metric::euclidean>(job, distances); break;
    case Metric::cosine: measure<Metric::cosine>(job, distances); break;
    case Metric::manhattan: measure<Metric::manhattan>(job, distances); break;
  }

  // Sum along the group if mirroring, then each run once, then each cluster's runs into its slot.
  if (job.mirrored != nullptr) mirror(job, distances);
  for (const TileRun run : job.runs) {
    Real* first = distances + run.first * group_rows;
    sum_rows(first, run.size, [](int i) { return i; }, first);
  }
  for (const TileTerm& term : job.terms) {
    alignas(64) Real total[group_rows];
    sum_rows(distances, term.size, [&term](int i) { return term.runs[i]; }, total);
    add_to_slot(total, job.sums + term.slot * group_rows);
  }
}

void add_float_tile(const TileJob<float>& job) { add_tile_of(job); }
void add_double_tile(const TileJob<double>& job) { add_tile_of(job); }

}  // namespace
}  // namespace warpmeans::cpu::scoring::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmeans::cpu::scoring {

HWY_EXPORT(add_float_tile);
HWY_EXPORT(add_double_tile);

void add_tile(const TileJob<float>& job) { HWY_DYNAMIC_DISPATCH(add_float_tile)(job); }
void add_tile(const TileJob<double>& job) { HWY_DYNAMIC_DISPATCH(add_double_tile)(job); }

}  // namespace warpmeans::cpu::scoring
#endif
