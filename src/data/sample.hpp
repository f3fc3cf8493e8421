// A weighted sample of the rows that stands for all of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "data/dataset.hpp"

namespace warpmeans::core {

struct Sample {
  /// Ascending.
  RowList rows;
  /// The weight that each row stands for, in the backend's units. Empty if all stand for the same.
  std::vector<double> weights;
};

/// `count` distinct rows, drawn in proportion to their weight; all rows if there are no more.
Sample draw_sample(Dataset& data, std::uint64_t key, std::int64_t count);

/// The weights of some rows as the backend holds them: 1 each if all are equal.
std::vector<double> read_weights(Dataset& data, const RowList& rows);

/// Some rows, copied to the host.
class RowCopy {
 public:
  using Read = std::function<Centers(std::span<const std::int64_t>)>;

  /// The copy is float64 if `wide`, and otherwise float32.
  RowCopy(Memory& memory, const RowList& rows, int cols, bool wide, const Read& read);

  [[nodiscard]] const AnyMatrix& matrix() const { return matrix_; }

 private:
  template <class Real>
  void fill(Memory& memory, const RowList& rows, std::size_t cols, const Read& read);

  Buffer<std::byte> values_;
  AnyMatrix matrix_;
};

/// A copy of a sample, in the output type, as a dataset of its own.
class SampledData {
 public:
  /// `visits` is as for a Dataset.
  SampledData(Dataset& parent, const Sample& sample, double visits);

  [[nodiscard]] Dataset& data() { return data_; }

 private:
  RowCopy copy_;
  Dataset data_;
};

}  // namespace warpmeans::core
