// Splits a vector of values into the digits of exact_sum.hpp by floating-point additions, as in
// Rump, Ogita and Oishi's error-free extraction.
#include "kernels/cpu/update/sums.hpp"

#include <atomic>
#include <thread>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/update/sums.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpmeans::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<double, 8> dd;
constexpr hn::CappedTag<std::int64_t, 8> dl;
using Doubles = hn::Vec<decltype(dd)>;
using Longs = hn::Vec<decltype(dl)>;
constexpr int lanes = static_cast<int>(hn::MaxLanes(dd));

/// Adding 1.5 * 2^52 units rounds a value to whole units, which the low bits of the sum then
/// count. Returns that digit and leaves the exact remainder in `value`.
HWY_INLINE Longs take_digit(Doubles& value, int unit_exponent) {
  const Doubles shifter = hn::Set(dd, 1.5 * power_of_two(unit_exponent + 52));
  const Doubles shifted = hn::Add(value, shifter);
  value = hn::Sub(value, hn::Sub(shifted, shifter));
  return hn::Sub(hn::BitCast(dl, shifted), hn::BitCast(dl, shifter));
}

/// Whether every limb has a shifter, and there are few enough to beat splitting value by value.
HWY_INLINE bool splits_in_vectors(SumLayout layout) {
  return layout.low > full_low && layout.low + layout.limbs * limb_bits < 960 &&
         layout.limbs <= 2 * lanes;
}

/// Adds weight * row to a cluster's sums. The weight may be negative. `limbs` is 0 to split value
/// by value, and otherwise the layout's.
template <bool weighted>
HWY_INLINE void add_row(const double* row, double weight, int cols, SumLayout layout, int limbs,
                        std::int64_t* sums) {
  const std::int64_t stride = padded(cols);
  if (limbs == 0) {
    for (int col = 0; col < cols; ++col) {
      for_each_product_digit(weight, row[col], layout, [&](int limb, std::int64_t digit) {
        sums[limb * stride + col] += digit;
      });
    }
    return;
  }
  int col = 0;
  do {
    const Doubles value = hn::Load(dd, row + col);
    Doubles product = hn::Mul(value, hn::Set(dd, weight));
    Doubles rounding = hn::MulSub(value, hn::Set(dd, weight), product);
    for (int limb = limbs - 1; limb >= 0; --limb) {
      const int unit = layout.low + limb * limb_bits;
      Longs digit = take_digit(product, unit);
      if (weighted) digit = hn::Add(digit, take_digit(rounding, unit));
      std::int64_t* at = sums + limb * stride + col;
      hn::Store(hn::Add(hn::Load(dl, at), digit), dl, at);
    }
  } while ((col += lanes) < cols);
}

template <bool weighted, bool shared>
HWY_INLINE void add_to_cluster(const double* row, int cols, double weight, int sign,
                               const Slabs& slabs, int limbs, int cluster) {
  std::int64_t* slab = slabs.of(cluster);
  const std::atomic_ref<std::int64_t> lock(slab[Slabs::lock_word]);
  while (shared && lock.exchange(1, std::memory_order_acquire) != 0) std::this_thread::yield();
  slab[Slabs::count_word] += sign;
  slab[Slabs::changed_word] = 1;
  if (weighted) {
    for_each_digit(sign * weight, slabs.weight_layout,
                   [&](int limb, std::int64_t digit) { slab[Slabs::weight_word + limb] += digit; });
  }
  add_row<weighted>(row, sign * weight, cols, slabs.layout, limbs, slab + slabs.header);
  if (shared) lock.store(0, std::memory_order_release);
}

template <bool weighted, bool shared>
HWY_INLINE void move_rows(const Rows& rows, std::span<const Move> moves, const Slabs slabs,
                          int limbs, double* staged) {
  const int cols = rows.cols;
  const auto together = static_cast<std::size_t>(staged_together(cols));
  for (std::size_t first = 0; first < moves.size(); first += together) {
    const auto count = static_cast<int>(std::min(together, moves.size() - first));
    std::int32_t which[panel_rows];
    for (int i = 0; i < count; ++i) which[i] = moves[first + i].row;
    stage_rows(rows, which, count, staged);
    for (int i = 0; i < count; ++i) {
      const Move move = moves[first + i];
      const double* row = staged + i * padded(cols);
      const double weight = weighted ? rows.weights[move.row] : 1.0;
      if (move.from >= 0) {
        add_to_cluster<weighted, shared>(row, cols, weight, -1, slabs, limbs, move.from);
      }
      add_to_cluster<weighted, shared>(row, cols, weight, 1, slabs, limbs, move.to);
    }
  }
}

template <bool shared>
HWY_INLINE void move_any_rows(const Rows& rows, std::span<const Move> moves, const Slabs& slabs,
                              double* staged) {
  const int limbs = splits_in_vectors(slabs.layout) ? slabs.layout.limbs : 0;
  if (rows.weights != nullptr) {
    return move_rows<true, shared>(rows, moves, slabs, HWY_NATIVE_FMA ? limbs : 0, staged);
  }
  // With a constant number of limbs, their shifters stay in registers.
  switch (limbs) {
    case 2: return move_rows<false, shared>(rows, moves, slabs, 2, staged);
    case 3: return move_rows<false, shared>(rows, moves, slabs, 3, staged);
    default: return move_rows<false, shared>(rows, moves, slabs, limbs, staged);
  }
}

void apply_moves(const Rows& rows, std::span<const Move> moves, const Slabs& slabs,
                 double* staged) {
  if (slabs.shared) return move_any_rows<true>(rows, moves, slabs, staged);
  move_any_rows<false>(rows, moves, slabs, staged);
}

HWY_INLINE void take_means(const std::int64_t* HWY_RESTRICT sums, SumLayout layout,
                           std::int64_t stride, WideReal weight, double* HWY_RESTRICT means) {
  for (std::int64_t col = 0; col < stride; ++col) {
    means[col] = mean_of(read_sum(sums + col, layout, stride), weight);
  }
}

void take_center(CenterFormat format, const SumTable& table, const std::int64_t* slab,
                 const double* previous, double* center) {
  const WideReal weight = table.weight(slab);
  const std::int64_t* sums = slab + table.header;
  const std::int64_t stride = table.stride;
  const int low = table.layout.low;
  // With a constant number of limbs, the compiler vectorizes across the columns.
  switch (table.layout.limbs) {
    case 1: take_means(sums, {low, 1}, stride, weight, center); break;
    case 2: take_means(sums, {low, 2}, stride, weight, center); break;
    case 3: take_means(sums, {low, 3}, stride, weight, center); break;
    case 4: take_means(sums, {low, 4}, stride, weight, center); break;
    default: take_means(sums, table.layout, stride, weight, center);
  }
  finish_center(center, previous, format);
}

void add_exactly(std::span<const double> values, ExactSum& sum) {
  for (; values.size() % lanes != 0; values = values.subspan(1)) sum.add(values.front());
  Doubles top = hn::Zero(dd);
  for (std::size_t i = 0; i < values.size(); i += lanes)
    top = hn::Max(top, hn::LoadU(dd, &values[i]));
  // Four limbs from the largest value's hold nearly all the bits; the rest is added one by one.
  constexpr int window = 4;
  const int first =
      (exponent_of(hn::GetLane(hn::MaxOfLanes(dd, top))) - full_low) / limb_bits + 1 - window;
  const SumLayout layout{full_low + first * limb_bits, window};
  if (!splits_in_vectors(layout)) {
    for (const double value : values) sum.add(value);
    return;
  }
  Longs digits[window] = {hn::Zero(dl), hn::Zero(dl), hn::Zero(dl), hn::Zero(dl)};
  for (std::size_t i = 0; i < values.size(); i += lanes) {
    Doubles value = hn::LoadU(dd, &values[i]);
    for (int limb = window - 1; limb >= 0; --limb) {
      digits[limb] = hn::Add(digits[limb], take_digit(value, layout.low + limb * limb_bits));
    }
    if (hn::AllTrue(dd, hn::Eq(value, hn::Zero(dd)))) continue;
    double rest[lanes];
    hn::StoreU(value, dd, rest);
    for (const double part : rest) sum.add(part);
  }
  for (int limb = 0; limb < window; ++limb) {
    sum.limbs[first + limb] += hn::GetLane(hn::SumOfLanes(dl, digits[limb]));
  }
}

}  // namespace warpmeans::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmeans::cpu {

HWY_EXPORT(apply_moves);
HWY_EXPORT(take_center);
HWY_EXPORT(add_exactly);

void apply_moves(const Rows& rows, std::span<const Move> moves, const Slabs& slabs,
                 double* staged) {
  HWY_DYNAMIC_DISPATCH(apply_moves)(rows, moves, slabs, staged);
}

void take_center(CenterFormat format, const SumTable& table, const std::int64_t* slab,
                 const double* previous, double* center) {
  HWY_DYNAMIC_DISPATCH(take_center)(format, table, slab, previous, center);
}

void add_exactly(std::span<const double> values, ExactSum& sum) {
  HWY_DYNAMIC_DISPATCH(add_exactly)(values, sum);
}

}  // namespace warpmeans::cpu
#endif
