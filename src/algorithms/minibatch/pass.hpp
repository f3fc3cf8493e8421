// Dividing the rows into batches, and measuring a batch against the centers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "data/clusters.hpp"
#include "data/sample.hpp"

namespace warpmeans::core {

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
  /// Only the first `steps` batches will be taken, and meet k centers. Their figures count a weight
  /// of 1 in `data`'s blocks as `weight_unit`.
  Pass(Dataset& data, int k, std::uint64_t key, std::int64_t batches, std::int64_t steps,
       double weight_unit);

  /// Good until the next call.
  BatchRows next();

 private:
  [[nodiscard]] RowList rows_of_step(std::int64_t step) const;
  void read_ahead();

  Dataset& data_;
  int k_;
  std::uint64_t key_;
  std::int64_t batches_;
  double weight_unit_;
  /// Which batch each step takes. Batches that follow each other hold neighboring rows.
  RowList order_;
  std::int64_t step_ = 0;
  SampleQueue ahead_;
};

}  // namespace warpmeans::core
