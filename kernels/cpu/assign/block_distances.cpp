// The lanes of the canonical sum are the lanes of a vector, so float64 results are summed as they
// are defined. A float32 result is first screened by a sum with fused multiply-adds, which takes
// two operations for a term in place of three.
//
// Both sums are within e = canonical_relative_error of the true one, so their roots, with one more
// rounding each, differ by less than (e + 2^-52) of either. The canonical root therefore lies
// between the fused one times 1 - 2e and times 1 + 2e, roundings of those factors included, since
// e >= 2^-50. Rounding to float32 is monotone: if both ends give the same float32, so does it.
// Otherwise the canonical sum is taken. Squares that underflow matter only to roots below 2^-480,
// which are all 0 in float32.
#include "kernels/cpu/assign/block_distances.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/assign/block_distances.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpmeans::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<double, distance_lanes>;
using Doubles = hn::Vec<Tag>;
constexpr int lanes = static_cast<int>(hn::MaxLanes(Tag{}));

/// The lanes of one row's sums, for a group.
constexpr int row_sums = distance_group * distance_lanes;
/// A tile's sums fill most of the registers.
constexpr int tile_rows = lanes == 8 ? 3 : 1;
static_assert(distance_rows % tile_rows == 0);
/// So many columns of a group stay in the first-level cache while the rows pass.
constexpr std::int64_t chunk_cols = 320;

/// Adds columns `first` up to `end` of a tile of rows to one vector of the lanes of their sums.
template <bool fused>
HWY_INLINE void add_squares(const double* rows, std::int64_t stride, const double* group,
                            std::int64_t first, std::int64_t end, double* sums) {
  Doubles tile[tile_rows][distance_group];
  for (int i = 0; i < tile_rows; ++i) {
    for (int j = 0; j < distance_group; ++j) {
      tile[i][j] = hn::Zero(Tag{});
      if (first > 0) tile[i][j] = hn::Load(Tag{}, sums + i * row_sums + j * distance_lanes);
    }
  }
  std::int64_t col = first;
  do {
    Doubles values[tile_rows];
    for (int i = 0; i < tile_rows; ++i) values[i] = hn::Load(Tag{}, rows + i * stride + col);
    for (int j = 0; j < distance_group; ++j) {
      const Doubles center = hn::Load(Tag{}, group + col * distance_group + j * distance_lanes);
      for (int i = 0; i < tile_rows; ++i) {
        const Doubles gap = hn::Sub(values[i], center);
        Doubles& sum = tile[i][j];
        sum = fused ? hn::MulAdd(gap, gap, sum) : hn::Add(sum, hn::Mul(gap, gap));
      }
    }
    col += distance_lanes;
  } while (col < end);
  for (int i = 0; i < tile_rows; ++i) {
    for (int j = 0; j < distance_group; ++j) {
      hn::Store(tile[i][j], Tag{}, sums + i * row_sums + j * distance_lanes);
    }
  }
}

/// The sums of rows `first` up to `end`, and of the others in their tiles. `first` begins a tile.
template <bool fused>
HWY_NOINLINE void sum_rows(const DistanceBlock& block, const double* group, int first, int end) {
  for (std::int64_t col = 0; col < block.stride; col += chunk_cols) {
    for (int row = first; row < end; row += tile_rows) {
      for (int lane = 0; lane < distance_lanes; lane += lanes) {
        add_squares<fused>(block.staged + row * block.stride + lane, block.stride, group + lane,
                           col, std::min(col + chunk_cols, block.stride),
                           block.sums + row * row_sums + lane);
      }
    }
  }
}

/// The tree of `fold_lanes`, down to lanes that are `apart`. Once a level is narrower than a
/// vector, the halves that it frees take the centers that are as far apart, so lane j ends with
/// center j.
template <int apart, class D>
HWY_INLINE Doubles fold(D d, const double* sums) {
  if constexpr (apart == distance_lanes) {
    return hn::Load(d, sums);
  } else if constexpr (apart >= lanes) {
    return hn::Add(fold<2 * apart>(d, sums), fold<2 * apart>(d, sums + apart));
  } else {
    const hn::Vec<D> a = fold<2 * apart>(d, sums);
    const hn::Vec<D> b = fold<2 * apart>(d, sums + apart * distance_lanes);
    if constexpr (apart == 4) {
      return hn::Add(ConcatLowerLower(d, b, a), ConcatUpperUpper(d, b, a));
    } else if constexpr (apart == 2) {
      return hn::Add(OddEvenBlocks(b, a), SwapAdjacentBlocks(OddEvenBlocks(a, b)));
    } else {
      return hn::Add(InterleaveLower(d, a, b), InterleaveUpper(d, a, b));
    }
  }
}

/// Rounds the roots of one row's sums. Returns whether every value within `margin` of a root,
/// relatively, rounds as it does.
template <class Real>
HWY_INLINE bool round_roots(const double* sums, double margin, Real* out) {
  alignas(64) double roots[distance_group];
  for (int j = 0; j < distance_group; j += lanes) {
    hn::Store(hn::Sqrt(fold<1>(Tag{}, sums + j * distance_lanes)), Tag{}, roots + j);
  }
  if constexpr (std::is_same_v<Real, double>) {
    std::memcpy(out, roots, sizeof roots);
    return true;
  } else {
    // Highway's conversion saturates on some targets, where this one must give infinity.
    float low[distance_group];
    float high[distance_group];
    for (int j = 0; j < distance_group; ++j) {
      low[j] = static_cast<float>(roots[j] * (1 - margin));
      high[j] = static_cast<float>(roots[j] * (1 + margin));
    }
    std::memcpy(out, low, sizeof low);
    constexpr hn::CappedTag<Real, distance_group> floats;
    bool same = true;
    for (std::size_t j = 0; j < distance_group; j += hn::MaxLanes(floats)) {
      same &= hn::AllTrue(floats, hn::Eq(hn::LoadU(floats, low + j), hn::LoadU(floats, high + j)));
    }
    return same;
  }
}

template <class Real>
HWY_INLINE void measure(const DistanceBlock& block, Real* out, std::int64_t out_stride) {
  constexpr bool screened = std::is_same_v<Real, float>;
  const double margin = 2 * canonical_relative_error(static_cast<int>(block.stride));
  for (int center = 0; center < block.centers; center += distance_group) {
    const double* group = block.groups + center * block.stride;
    const int count = std::min(distance_group, block.centers - center);
    sum_rows<screened>(block, group, 0, block.rows);
    for (int row = 0; row < block.rows; ++row) {
      Real* target = out + row * out_stride + center;
      Real spare[distance_group];
      Real* rounded = count == distance_group ? target : spare;
      if (!round_roots(block.sums + row * row_sums, margin, rounded)) {
        sum_rows<false>(block, group, row - row % tile_rows, row + 1);
        round_roots(block.sums + row * row_sums, 0, rounded);
      }
      if (rounded == spare) std::copy_n(spare, count, target);
    }
  }
}

void measure_floats(const DistanceBlock& block, float* out, std::int64_t out_stride) {
  measure(block, out, out_stride);
}

void measure_doubles(const DistanceBlock& block, double* out, std::int64_t out_stride) {
  measure(block, out, out_stride);
}

}  // namespace
}  // namespace warpmeans::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmeans::cpu {

HWY_EXPORT(measure_floats);
HWY_EXPORT(measure_doubles);

void block_distances(const DistanceBlock& block, float* out, std::int64_t out_stride) {
  HWY_DYNAMIC_DISPATCH(measure_floats)(block, out, out_stride);
}

void block_distances(const DistanceBlock& block, double* out, std::int64_t out_stride) {
  HWY_DYNAMIC_DISPATCH(measure_doubles)(block, out, out_stride);
}

}  // namespace warpmeans::cpu
#endif
