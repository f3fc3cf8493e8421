// Dividing the rows into batches, and measuring a batch against the centers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "data/dataset.hpp"
#include "data/sample.hpp"

namespace warpmeans::core {

/// Copies of some samples of the rows, as they are stored. Each rank copies those that it holds.
class GatheredRows {
 public:
  GatheredRows(Dataset& parent, std::span<const Sample> samples);

  [[nodiscard]] std::size_t samples() const { return bounds_.size() - 1; }

  /// Calls `use` with one of the samples as a dataset. `visits` is as for a Dataset.
  void open(std::size_t sample, double visits, const std::function<void(Dataset&)>& use) const;

 private:
  Dataset& parent_;
  Buffer<std::byte> values_;
  /// A rank may hold none of the rows, so its weights do not tell.
  bool weighted_ = false;
  std::vector<double> weights_;
  /// Where each sample's rows begin, and the last one's end.
  std::vector<std::size_t> bounds_{0};
};

/// A cluster's mean squared distance from its center.
inline double spread_of(const Scatter& cluster) {
  return cluster.rows > 0 ? cluster.squares / cluster.weight : 0;
}

/// The rows of one batch, by nearest center.
struct BatchFigures {
  std::int64_t rows = 0;
  /// Totals over the clusters.
  double weight = 0;
  double inertia = 0;
  Centers means;
  std::vector<double> weights;
  std::vector<double> spreads;
  /// The same clusters, in the weights of the batch's own backend. One of those counts as `unit`.
  std::vector<Scatter> clusters;
  double unit = 1;

  [[nodiscard]] double row_weight() const { return weight / static_cast<double>(rows); }

  void add_to(std::span<Scatter> totals) const;
};

/// The rows of one batch. A weight of 1 in their backend counts as `unit`.
struct BatchRows {
  Dataset& data;
  double unit;

  [[nodiscard]] BatchFigures measure(const Centers& centers) const;
};

/// One pass over the rows, in `batches` batches that differ by at most one row.
///
/// The rows are cut into stretches of `batches` neighbors, and each batch takes one row of each
/// stretch. So it is spread evenly even over sorted rows, and no permutation of them is stored.
class Pass {
 public:
  /// Only the first `steps` batches will be taken. Their figures count a weight of 1 in `data`'s
  /// backend as `weight_unit`.
  Pass(Dataset& data, std::uint64_t key, std::int64_t batches, std::int64_t steps,
       double weight_unit);

  /// Calls `use` with the next batch, which is to meet k centers.
  void next(int k, const std::function<void(const BatchRows&)>& use);

 private:
  [[nodiscard]] RowList rows_of_step(std::int64_t step) const;
  [[nodiscard]] std::int64_t batches_per_read(int k);
  void read_ahead(int k);

  Dataset& data_;
  std::uint64_t key_;
  std::int64_t batches_;
  double weight_unit_;
  /// Which batch each step takes. Batches that follow each other hold neighboring rows.
  RowList order_;
  std::int64_t step_ = 0;

  std::optional<GatheredRows> ahead_;
  std::size_t taken_ = 0;
};

}  // namespace warpmeans::core
