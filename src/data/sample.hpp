// A weighted sample of the rows that stands for all of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "data/rows.hpp"

namespace warpmeans::core {

struct Sample {
  /// Ascending.
  RowList rows;
  /// The weight that each row stands for, in the backend's units. Empty if all stand for the same.
  std::vector<double> weights;
};

/// `count` distinct integers below `rows`, in random order.
RowList sample_rows(std::uint64_t key, std::int64_t rows, std::int64_t count);

/// `count` distinct rows, drawn in proportion to their weight; all rows if there are no more.
Sample draw_sample(Dataset& data, std::uint64_t key, std::int64_t count);

/// Some rows, copied to the host.
class RowCopy {
 public:
  /// The copy is float64 if `wide`, and otherwise float32.
  RowCopy(Dataset& data, const RowList& rows, bool wide);

  [[nodiscard]] const AnyMatrix& matrix() const { return matrix_; }

 private:
  template <class Real>
  void fill(Dataset& data, const RowList& rows);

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

/// Takes samples of a dataset in turn, as the rows of one smaller dataset. The rows are copied as
/// they are stored, and each rank copies those that it holds.
class SampleQueue {
 public:
  /// `visits` is as for a Dataset.
  SampleQueue(Dataset& parent, double visits) : parent_(parent), visits_(visits) {}

  /// How many samples of `rows` rows to `fill` with, if they are to meet k centers.
  std::int64_t capacity(std::int64_t rows, int k);

  /// Replaces the samples in the queue.
  void fill(std::span<const Sample> samples);

  [[nodiscard]] bool empty() const { return taken_ + 1 >= bounds_.size(); }

  /// Good until the next call of `fill` or `next`.
  Dataset& next();

 private:
  void release();

  Dataset& parent_;
  double visits_;
  Buffer<std::byte> values_;
  /// A rank may hold none of the rows, so its weights do not tell.
  bool weighted_ = false;
  std::vector<double> weights_;
  /// Where each sample's rows begin, and the last one's end.
  std::vector<std::size_t> bounds_;
  std::size_t taken_ = 0;
  std::optional<Dataset> current_;
};

}  // namespace warpmeans::core
