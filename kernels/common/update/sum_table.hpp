// The exact sums of clusters, in the one arrangement that all backends exchange. Tables of the same
// shape are added word by word, whichever rows, chunks or ranks they come from.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/common/exact_sum.hpp"

namespace warpmeans {

/// Each cluster has a slab: its count, two words for a backend's own use, the limbs of its weight
/// unless weights are equal, and from `header` on, limb by limb, a padded row of sums.
struct SumTable {
  static constexpr int count_word = 0;
  static constexpr int weight_word = 3;

  bool weighted;
  SumLayout layout;
  SumLayout weight_layout;
  std::int64_t stride;
  std::int64_t header;
  /// Words in a slab.
  std::int64_t size;

  /// `weights` is null if they are equal.
  static SumTable of(int cols, BitRange values, const BitRange* weights) {
    SumTable table{};
    table.weighted = weights != nullptr;
    table.layout = layout_for(table.weighted ? product_range(values, *weights) : values);
    table.weight_layout = layout_for(table.weighted ? *weights : BitRange{});
    table.stride = round_up(cols, 8);
    table.header = round_up(weight_word + table.weight_layout.limbs, 8);
    table.size = table.header + table.layout.limbs * table.stride;
    return table;
  }

  /// Equal weights divide by the plain count.
  [[nodiscard]] WM_SHARED WideReal weight(const std::int64_t* slab) const {
    return weighted ? read_sum(slab + weight_word, weight_layout) : wide_count(slab[count_word]);
  }

  /// For a cluster that has rows.
  void mean(const std::int64_t* slab, int cols, double* values) const {
    const WideReal total = weight(slab);
    for (int col = 0; col < cols; ++col) {
      values[col] = mean_of(read_sum(slab + header + col, layout, stride), total);
    }
  }

  /// `carry_limbs` for every sum of some slabs.
  void carry(std::span<std::int64_t> slabs) const {
    for (std::size_t first = 0; first < slabs.size(); first += size) {
      carry_limbs(&slabs[first + weight_word], weight_layout.limbs);
      for (int col = 0; col < stride; ++col) {
        carry_limbs(&slabs[first + header + col], layout.limbs, stride);
      }
    }
  }

  /// The word of a slab that holds what limb `limb` of the layout `from` does, or -1 if the sum has
  /// no bits there. Column -1 is the weight.
  [[nodiscard]] WM_SHARED std::int64_t word(SumLayout from, int limb, int col) const {
    const SumLayout own = col < 0 ? weight_layout : layout;
    limb += (from.low - own.low) / limb_bits;
    if (limb < 0 || limb >= own.limbs) return -1;
    return col < 0 ? weight_word + limb : header + limb * stride + col;
  }
};

}  // namespace warpmeans
