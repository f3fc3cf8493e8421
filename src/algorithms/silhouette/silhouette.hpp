#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "algorithms/lloyd/lloyd.hpp"
#include "algorithms/silhouette/driver.hpp"
#include "warpmeans/silhouette.hpp"

namespace warpmeans::core {

/// The rows to score, ascending. Empty means all of them.
RowList silhouette_sample(std::uint64_t seed, std::int64_t rows, std::int64_t sample_size);

/// The mean and its standard error. The mean is NaN where the silhouette is undefined.
Silhouette summarize(const SilhouetteTotals& sums, std::int64_t rows, const RowList& sample);

/// The silhouette of each labeling of a sweep.
class SweepSilhouettes {
 public:
  /// An estimate scores `sample_size` random rows, and the far rows that a coreset of `rough` is
  /// certain to have. No batch exists.
  SweepSilhouettes(Dataset& data, const Solution& rough, std::uint64_t seed,
                   std::int64_t sample_size);

  [[nodiscard]] std::int64_t sampled_rows() const { return std::ssize(sample_); }

  std::vector<Silhouette> score(std::span<const Clustering> labelings);

 private:
  Dataset& data_;
  /// These have no row in common. Without a sample, every row is scored.
  RowList sample_;
  RowList far_rows_;
};

}  // namespace warpmeans::core
