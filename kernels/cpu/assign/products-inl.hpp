// The integer dot products, survivor lists and label stores that the CPU's screens share. Each
// includes it once for each instruction set.
#if defined(WARPMEANS_PRODUCTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPMEANS_PRODUCTS_INL
#undef WARPMEANS_PRODUCTS_INL
#else
#define WARPMEANS_PRODUCTS_INL
#endif

#include <hwy/highway.h>

#include <bit>
#include <span>

#include "kernels/cpu/assign/screen.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpmeans::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<std::int32_t, panel_rows> di;
constexpr hn::CappedTag<float, panel_rows> df;
using Ints = hn::Vec<decltype(di)>;
using Floats = hn::Vec<decltype(df)>;
constexpr int lanes = static_cast<int>(hn::MaxLanes(di));

/// Field `index` of each word, for fields of `bits` bits, with its sign.
template <int bits, int index>
HWY_INLINE Ints field(Ints words) {
  return hn::ShiftRight<32 - bits>(hn::ShiftLeft<32 - bits*(index + 1)>(words));
}

// Highway 1.0.3 has no dot-product operations, and does not enable their intrinsics.

/// Two signed 16-bit values to a word.
struct Shorts {
  static HWY_INLINE Ints multiply_add(Ints row, Ints center, Ints sum) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(row.raw), "v"(center.raw));
    return sum;
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX3
    return hn::Add(sum, Ints{_mm512_madd_epi16(row.raw, center.raw)});
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
    return hn::Add(sum, Ints{_mm256_madd_epi16(row.raw, center.raw)});
#else
    return hn::Add(sum, hn::Add(hn::Mul(field<16, 0>(row), field<16, 0>(center)),
                                hn::Mul(field<16, 1>(row), field<16, 1>(center))));
#endif
  }
};

/// Four bytes to a word: unsigned for rows, signed for centers.
struct Bytes {
  /// Without VNNI, pairs of products must not saturate 16 bits: 2 * 255 * 64 < 2^15.
  static constexpr int center_limit = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 ? 64 : 127;

  template <int index>
  static HWY_INLINE Ints product(Ints row, Ints center) {
    return hn::Mul(hn::And(field<8, index>(row), hn::Set(di, 255)), field<8, index>(center));
  }

  static HWY_INLINE Ints multiply_add(Ints row, Ints center, Ints sum) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(row.raw), "v"(center.raw));
    return sum;
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX3
    const Ints pairs{_mm512_maddubs_epi16(row.raw, center.raw)};
    return Shorts::multiply_add(pairs, hn::Set(di, 0x10001), sum);
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
    const Ints pairs{_mm256_maddubs_epi16(row.raw, center.raw)};
    return Shorts::multiply_add(pairs, hn::Set(di, 0x10001), sum);
#else
    return hn::Add(hn::Add(sum, hn::Add(product<0>(row, center), product<1>(row, center))),
                   hn::Add(product<2>(row, center), product<3>(row, center)));
#endif
  }
};

/// sums[j] = the start of center j, plus its product with one vector of a panel's rows.
template <class Code, int count>
HWY_INLINE void multiply(const Word* rows, int words, const Word* const (&centers)[count],
                         Ints (&sums)[count]) {
#pragma GCC unroll 16
  for (int j = 0; j < count; ++j) sums[j] = hn::Set(di, centers[j][0]);
  std::int64_t word = 0;
  do {
    const Ints row = hn::Load(di, rows + word * panel_rows);
#pragma GCC unroll 16
    for (int j = 0; j < count; ++j) {
      sums[j] = Code::multiply_add(row, hn::Set(di, centers[j][header_words + word]), sums[j]);
    }
  } while (++word < words);
}

template <class D>
HWY_INLINE LaneSet lanes_of(D d, hn::Mask<D> mask) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  (void)d;
  return mask.raw;
#else
  std::uint8_t bits[8] = {};
  hn::StoreMaskBits(d, mask, bits);
  return bits[0] | LaneSet{bits[1]} << 8;
#endif
}

/// Lists the centers whose score is within the limit of a row in `undecided`. A slot's center is
/// listed[slot], or the slot itself if there is no list.
template <class T>
HWY_INLINE int find_survivors(const T* scores, int slots, const std::int32_t* listed,
                              const T* limits, LaneSet undecided, Survivor* survivors) {
  const hn::CappedTag<T, panel_rows> d;
  hn::Vec<decltype(d)> limit[panel_rows / lanes];
  for (int lane = 0; lane < panel_rows; lane += lanes)
    limit[lane / lanes] = hn::Load(d, limits + lane);
  int count = 0;
  // Flags are gathered 64 at a time, so that no branch or address waits on a single comparison.
  for (int first = 0; first < slots; first += 64) {
    const int size = std::min(64, slots - first);
    alignas(64) std::int32_t within[64] = {};
    for (int i = 0; i < size; ++i, scores += panel_rows) {
      LaneSet beyond = 0;
      for (int lane = 0; lane < panel_rows; lane += lanes) {
        beyond |= lanes_of(d, hn::Gt(hn::Load(d, scores + lane), limit[lane / lanes])) << lane;
      }
      within[i] = static_cast<std::int32_t>(undecided & ~beyond);
    }
    std::uint64_t found = 0;
    for (int i = 0; i < 64; i += lanes) {
      found |= std::uint64_t{lanes_of(di, hn::Ne(hn::Load(di, within + i), hn::Zero(di)))} << i;
    }
    for (; found != 0; found &= found - 1) {
      const int i = std::countr_zero(found);
      survivors[count++] = {listed != nullptr ? listed[first + i] : first + i, first + i,
                            static_cast<LaneSet>(within[i])};
    }
  }
  return count;
}

HWY_INLINE int count_pairs(std::span<const Survivor> survivors) {
  int pairs = 0;
  for (const Survivor& survivor : survivors) pairs += __builtin_popcount(survivor.lanes);
  return pairs;
}

/// The lanes of a panel that hold rows of their own.
HWY_INLINE LaneSet real_lanes(const RowOrder& order, std::int64_t panel) {
  return (1U << std::min<std::int64_t>(panel_rows, order.count - panel * panel_rows)) - 1;
}

/// Stores the labels that a screen decides, and lists the rows that change if it is given a list.
class Recorder {
 public:
  HWY_INLINE Recorder(const ScreenedRows& source, const LabelJob& job, Move* moves)
      : order_(source.order),
        prefetch_(source.rows),
        labels_(job.labels),
        fresh_(job.fresh),
        moves_(moves) {}

  [[nodiscard]] HWY_INLINE int moved() const { return moved_; }
  HWY_INLINE void prefetch(std::int32_t row) const { prefetch_(row); }

  /// The lanes whose label is not the stored one, or might not be.
  [[nodiscard]] HWY_INLINE LaneSet changes(std::int64_t panel, const std::int32_t* labels) const {
    const LaneSet real = real_lanes(order_, panel);
    if (fresh_ || real != all_lanes) return real;
    LaneSet changed = 0;
    for (int lane = 0; lane < panel_rows; lane += lanes) {
      const Ints stored = hn::LoadU(di, labels_ + panel * panel_rows + lane);
      changed |= lanes_of(di, hn::Ne(stored, hn::Load(di, labels + lane))) << lane;
    }
    return changed;
  }

  HWY_INLINE void record_lanes(std::int64_t panel, LaneSet which, const std::int32_t* labels) {
    if (moves_ == nullptr && real_lanes(order_, panel) == all_lanes) {
      memcpy(labels_ + panel * panel_rows, labels, panel_rows * sizeof *labels);
      return;
    }
    for (; which != 0; which &= which - 1) {
      const int lane = std::countr_zero(which);
      record(static_cast<std::int32_t>(panel * panel_rows + lane), labels[lane]);
    }
  }

  /// `place` counts along the panels.
  HWY_INLINE void record(std::int32_t place, std::int32_t label) {
    const std::int32_t before = fresh_ ? -1 : labels_[place];
    labels_[place] = label;
    if (moves_ == nullptr) return;
    const std::int32_t row = order_.rows != nullptr ? order_.rows[place] : place;
    if (!fresh_) prefetch_(row);
    moves_[moved_] = {row, before, label};
    moved_ += before != label ? 1 : 0;
  }

 private:
  RowOrder order_;
  RowPrefetcher prefetch_;
  std::int32_t* labels_;
  bool fresh_;
  Move* moves_;
  int moved_ = 0;
};

#if HWY_TARGET != HWY_SCALAR
/// Four words from each of some places that lie `step` bytes apart.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const char* bytes, std::int64_t step) {
  if constexpr (hn::MaxLanes(D{}) <= 4) {
    return hn::LoadU(d, reinterpret_cast<const Word*>(bytes));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, bytes + hn::MaxLanes(d) / 8 * step, step),
                       load_blocks(half, bytes, step));
  }
}

/// Four words of a vector's worth of rows. Each block of four lanes is a 4 x 4 transpose.
HWY_INLINE void transpose_four(const char* bytes, std::int64_t row_bytes, Word* panel) {
  Ints rows[4];
  for (int i = 0; i < 4; ++i) rows[i] = load_blocks(di, bytes + i * row_bytes, 4 * row_bytes);
  const Ints low[] = {hn::InterleaveLower(di, rows[0], rows[2]),
                      hn::InterleaveLower(di, rows[1], rows[3])};
  const Ints high[] = {hn::InterleaveUpper(di, rows[0], rows[2]),
                       hn::InterleaveUpper(di, rows[1], rows[3])};
  hn::Store(hn::InterleaveLower(di, low[0], low[1]), di, panel);
  hn::Store(hn::InterleaveUpper(di, low[0], low[1]), di, panel + panel_rows);
  hn::Store(hn::InterleaveLower(di, high[0], high[1]), di, panel + 2 * panel_rows);
  hn::Store(hn::InterleaveUpper(di, high[0], high[1]), di, panel + 3 * panel_rows);
}

#endif

/// Moves `words` words of each of 16 rows, which lie `row_bytes` apart, into a panel's order.
HWY_INLINE void transpose_words(const void* rows, std::int64_t row_bytes, int words, Word* panel) {
  const auto* bytes = static_cast<const char*>(rows);
#if HWY_TARGET != HWY_SCALAR
  for (; words >= 4; words -= 4, bytes += 4 * sizeof(Word), panel += 4 * panel_rows) {
    for (int lane = 0; lane < panel_rows; lane += lanes) {
      transpose_four(bytes + lane * row_bytes, row_bytes, panel + lane);
    }
  }
#endif
  for (; words > 0; --words, bytes += sizeof(Word), panel += panel_rows) {
#pragma GCC unroll 16
    for (int lane = 0; lane < panel_rows; ++lane) {
      memcpy(panel + lane, bytes + lane * row_bytes, sizeof(Word));
    }
  }
}

}  // namespace warpmeans::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
