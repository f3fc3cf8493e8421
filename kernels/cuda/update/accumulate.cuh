// Brings the clusters' exact sums up to date, from the rows that changed cluster. Launched by
// src/backends/cuda/update/cluster_sums.cu.
//
// A block takes a range of rows of one model. If many of them moved, as at small k or in the first
// iteration, it sums them in a table in shared memory, a slice of the columns at a time, and global
// memory sees one atomic for each cell. Otherwise the digits go straight to global memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/cuda/assign/screens.cuh"
#include "kernels/cuda/block_reduce.cuh"

namespace warpmeans::cuda {

/// A block lists the moved rows of one word of bits for each thread at a time.
inline constexpr int move_queue_size = 32 * block_threads;

inline std::size_t accumulate_shared_bytes(int table_cells) {
  return table_cells * sizeof(SharedSum) + move_queue_size * sizeof(std::uint16_t);
}

/// The digits that `for_each_digit` gives, for a value whose 24 bits make two at most.
template <class Add>
__device__ __forceinline__ void for_each_float_digit(float value, SumLayout layout, Add add) {
  if (value == 0) return;
  const unsigned bits = __float_as_uint(value);
  const auto biased = static_cast<int>(bits << 1 >> 24);
  const unsigned mantissa = (bits & 0x7fffffU) | (biased != 0 ? 0x800000U : 0);
  const int shift = max(biased, 1) - 150 - layout.low;
  // The layout holds the value, so any bits below it are zeros.
  const unsigned position = max(shift, 0);
  const std::uint64_t wide = std::uint64_t{mantissa >> max(-shift, 0)} << position % limb_bits;
  const std::int64_t low = static_cast<std::uint32_t>(wide);
  const auto high = static_cast<std::int64_t>(wide >> limb_bits);
  const auto limb = static_cast<int>(position / limb_bits);
  add(limb, value < 0 ? -low : low);
  if (high != 0) add(limb + 1, value < 0 ? -high : high);
}

class Accumulator {
 public:
  __device__ Accumulator(const Pass& pass, const Sums& sums, const BlockCoord& coord,
                         int table_cells)
      : rows_(pass.rows),
        sums_(sums),
        model_(coord.model),
        shape_(pass.models.shapes[coord.model]),
        labels_(pass.labels.labels + coord.model * rows_.count),
        summed_(sums.summed + coord.model * rows_.count),
        moved_(pass.labels.moved + coord.model * moved_words(rows_.count)),
        words_{moved_words(rows_.count) * coord.block / coord.blocks,
               moved_words(rows_.count) * (coord.block + 1) / coord.blocks},
        table_cells_(table_cells) {}

  __device__ __forceinline__ void run() {
    int moves = 0;
    for (std::int64_t word = words_.begin + thread_rank(); word < words_.end;
         word += block_threads) {
      moves += __popc(moved_[word]);
    }
    if (__syncthreads_or(moves) == 0) return;
    moves = block_sum(moves);

    // The table starts with one cell for each cluster's size. A slice is whole sectors of a row.
    const int fitting = (table_cells_ / shape_.k - 1) / sums_.layout.limbs;
    tabled_ = fitting >= min(sums_.width, 8) && moves > shape_.k;
    const int slice = !tabled_ ? 4096 : fitting >= sums_.width ? sums_.width : fitting / 8 * 8;
    for (first_col_ = 0; first_col_ < sums_.width; first_col_ += slice) {
      cols_ = min(slice, sums_.width - first_col_);
      add_slice(first_col_ + slice >= sums_.width);
    }
  }

 private:
  static constexpr int values_per_thread = 4;

  __device__ static SharedSum* table() { return dynamic_shared<SharedSum>(); }

  [[nodiscard]] __device__ std::uint16_t* queue() const {
    return reinterpret_cast<std::uint16_t*>(table() + table_cells_);
  }

  __device__ __forceinline__ void add_slice(bool last) {
    const int cells = tabled_ ? shape_.k * (1 + sums_.layout.limbs * cols_) : 0;
    for (int cell = thread_rank(); cell < cells; cell += block_threads) table()[cell] = {};
    for (std::int64_t word = words_.begin; word < words_.end; word += block_threads) {
      const int moves = list_moves(word, last);
      tabled_ ? move_values<true>(32 * word, moves) : move_values<false>(32 * word, moves);
      __syncthreads();
      for (int entry = thread_rank(); last && entry < moves; entry += block_threads) {
        move_row(32 * word + queue()[entry]);
      }
    }
    __syncthreads();
    for (int cell = thread_rank(); cell < cells; cell += block_threads) flush(cell);
  }

  /// Lists the moved rows from `first_word` on, as offsets, and returns their number.
  __device__ __forceinline__ int list_moves(std::int64_t first_word, bool clear) const {
    __shared__ int queued;
    const std::int64_t word = first_word + thread_rank();
    std::uint32_t bits = word < words_.end ? moved_[word] : 0;
    if (clear && bits != 0) moved_[word] = 0;
    if (bits != 0 && 32 * word + 32 > rows_.count) bits &= (1U << rows_.count % 32) - 1;
    if (thread_rank() == 0) queued = 0;
    __syncthreads();
    for (int entry = bits != 0 ? atomicAdd(&queued, __popc(bits)) : 0; bits != 0;
         bits &= bits - 1) {
      const int bit = __ffs(static_cast<int>(bits)) - 1;
      queue()[entry++] = static_cast<std::uint16_t>(32 * thread_rank() + bit);
    }
    __syncthreads();
    return queued;
  }

  /// A thread takes several values of a row, which share the work on its address and its labels,
  /// and whose loads are in flight together.
  template <bool Tabled>
  __device__ __forceinline__ void move_values(std::int64_t first_row, int moves) const {
    const unsigned lanes = divide_up(cols_, values_per_thread);
    for (unsigned item = thread_rank(); item < moves * lanes; item += block_threads) {
      const unsigned entry = item / lanes;
      // Neighboring rows start at different columns, so that those of one cluster seldom collide.
      const auto col_of = [&](int i) {
        return static_cast<int>(item % lanes + (entry + i) % values_per_thread * lanes);
      };
      move_some<Tabled>(first_row + queue()[entry], col_of);
    }
  }

  template <bool Tabled, class ColOf>
  __device__ __forceinline__ void move_some(std::int64_t row, ColOf col_of) const {
    const int from = summed_[row];
    const int to = labels_[row];
    const auto add = [&](int label, int limb, int col, std::int64_t digit) {
      if constexpr (Tabled) {
        table()[shape_.k + (label * sums_.layout.limbs + limb) * cols_ + col].add(digit);
      } else {
        add_global(sums_.cell(shape_.first + label, limb, first_col_ + col), digit);
      }
    };
    const auto mover = [&](int col) {
      return [&, col](int limb, std::int64_t digit) {
        add(to, limb, col, digit);
        if (from >= 0) add(from, limb, col, -digit);
      };
    };

    if (rows_.type != ElementType::float64 && rows_.scales == nullptr && rows_.weights == nullptr) {
      float values[values_per_thread];
      with_element_type(rows_.type, [&](auto tag) {
        const auto typed = rows_.typed<decltype(tag)>(row);
#pragma unroll
        for (int i = 0; i < values_per_thread; ++i) {
          const int col = first_col_ + min(col_of(i), cols_ - 1);
          values[i] = static_cast<float>(widen(typed.first[col * typed.stride]));
        }
      });
#pragma unroll
      for (int i = 0; i < values_per_thread; ++i) {
        if (col_of(i) < cols_) for_each_float_digit(values[i], sums_.layout, mover(col_of(i)));
      }
      return;
    }
#pragma unroll 1
    for (int i = 0; i < values_per_thread; ++i) {
      const int col = col_of(i);
      if (col >= cols_) continue;
      const double value = first_col_ + col < rows_.cols ? rows_.value(row, first_col_ + col) : 1.0;
      for_each_product_digit(rows_.weight(row), value, sums_.layout, mover(col));
    }
  }

  /// Whatever the order of the changes, the crossings of 0 add up to the final occupancy.
  __device__ __forceinline__ void resize(int label, int change) const {
    const std::int64_t before = add_global(&sums_.sizes[shape_.first + label], change);
    const int crossing = (before + change != 0 ? 1 : 0) - (before != 0 ? 1 : 0);
    if (crossing != 0) atomicAdd(&sums_.occupied[model_], crossing);
  }

  __device__ __forceinline__ void move_row(std::int64_t row) const {
    const auto count = [&](int label, int change) {
      tabled_ ? table()[label].add(change) : resize(label, change);
    };
    if (summed_[row] >= 0) count(summed_[row], -1);
    count(labels_[row], 1);
    summed_[row] = labels_[row];
  }

  __device__ __forceinline__ void flush(int cell) const {
    const std::int64_t value = table()[cell].value();
    if (value == 0) return;
    if (cell < shape_.k) return resize(cell, static_cast<int>(value));
    const int line = (cell - shape_.k) / cols_;
    add_global(sums_.cell(shape_.first, line, first_col_ + (cell - shape_.k) % cols_), value);
  }

  const Rows& rows_;
  const Sums& sums_;
  int model_;
  Shape shape_;
  const std::int32_t* labels_;
  std::int32_t* summed_;
  std::uint32_t* moved_;
  RowRange words_;
  int table_cells_;
  bool tabled_ = false;
  int first_col_ = 0;
  int cols_ = 0;
};

static __global__ void __launch_bounds__(block_threads, 4)
    accumulate(Pass pass, Sums sums, int table_cells) {
  const BlockCoord coord(pass.models);
  if (pass.covers(coord.model)) Accumulator(pass, sums, coord, table_cells).run();
}

}  // namespace warpmeans::cuda
