#include "algorithms/silhouette/driver.hpp"

#include <algorithm>
#include <cmath>

#include "algorithms/silhouette/queries.hpp"
#include "data/rows.hpp"

namespace warpmeans::core {
namespace {

/// The most slots whose sums for 128 scored rows leave as much memory again for tiles.
int affordable_slots(std::size_t scratch_bytes, std::size_t available) {
  const std::size_t bytes = std::min(scratch_bytes, available / 2);
  return static_cast<int>(
      std::clamp<std::size_t>(bytes / (256 * sizeof(double)), 1, max_pass_slots));
}

/// Labelings that are served by one set of distances.
struct PassPlan {
  std::vector<int> labelings;
  /// As in a ScoreJob.
  bool by_cluster = false;
};

/// Leaves out labelings with a single label.
std::vector<PassPlan> plan_passes(std::span<const LabelRange> ranges, int max_slots,
                                  bool mirrored) {
  std::vector<PassPlan> passes;
  std::size_t open = 0;
  std::int64_t free_slots = 0;
  for (int labeling = 0; labeling < std::ssize(ranges); ++labeling) {
    const std::int64_t width = ranges[labeling].width();
    if (width == 1) continue;
    if (width > max_slots) {
      passes.push_back({{labeling}, true});
      continue;
    }
    if (width > free_slots) {
      open = passes.size();
      passes.emplace_back();
      free_slots = max_slots;
    }
    passes[open].labelings.push_back(labeling);
    free_slots -= width;
  }
  // With the rows ordered by cluster, a distance can serve both its rows.
  for (PassPlan& pass : passes) pass.by_cluster |= mirrored && pass.labelings.size() == 1;
  return passes;
}

/// Centers and scales the rows for float32, by the medians of a few evenly spaced scored rows, so
/// that sentinels cannot push the others out of its range. The choice affects only speed.
class MedianScaling {
 public:
  MedianScaling(Dataset& data, std::span<const std::int64_t> sample) : origin_(data.cols()) {
    const std::int64_t scored = sample.empty() ? data.rows() : std::ssize(sample);
    RowList rows(std::min<std::int64_t>(15, scored));
    for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
      const std::int64_t index = (2 * i + 1) * scored / (2 * std::ssize(rows));
      rows[i] = sample.empty() ? index : sample[index];
    }
    const Centers values = read_rows(data, rows);
    const std::size_t cols = origin_.size();
    std::vector<double> column(rows.size());
    std::vector<double> spreads(rows.size());
    for (std::size_t col = 0; col < cols; ++col) {
      for (std::size_t i = 0; i < rows.size(); ++i) column[i] = values[i * cols + col];
      origin_[col] = median(column);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        spreads[i] = std::max(spreads[i], std::abs(values[i * cols + col] - origin_[col]));
      }
    }
    std::erase(spreads, 0.0);
    if (!spreads.empty()) scale_ = power_of_two(-exponent_of(median(spreads)));
    // Values that are exact in float32 are best left where they are.
    if (data.points().type != ElementType::float64 && data.metric() != Metric::cosine) {
      origin_.clear();
    }
  }

  [[nodiscard]] Scaling view() const {
    return {origin_.empty() ? nullptr : origin_.data(), scale_};
  }

 private:
  static double median(std::vector<double>& values) {
    std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
    return values[values.size() / 2];
  }

  std::vector<double> origin_;
  double scale_ = 1;
};

template <class Values>
auto pick(const Values& values, std::span<const int> indices) {
  std::vector<std::ranges::range_value_t<Values>> picked;
  for (const int index : indices) picked.push_back(values[index]);
  return picked;
}

/// Calls use(scorer, labelings) for a dataset of one block.
template <class Use>
void with_scorer(Dataset& data, std::span<const Clustering> clusterings, Use use) {
  for_each_block(data, clusterings,
                 [&](const Extent& /*extent*/, Block& block, std::span<const Labeling> labelings) {
                   use(*block.scorer(), labelings);
                 });
}

/// What the queries may plan with. It decides their chunks, so all ranks agree on it.
std::size_t query_bytes(Dataset& data, std::size_t labelings) {
  std::size_t bytes = data.plan().silhouette_bytes(data.backend().memory().available());
  // Chunks are sized for all rows, but a rank's memory should follow its share of them.
  const std::int64_t ranks = std::ssize(data.blocks().rank_starts()) - 1;
  bytes =
      std::min(bytes, 2 * silhouette_scratch_bytes(data.rows() / ranks, data.cols(), labelings));
  return data.ranks().least(static_cast<std::int64_t>(bytes));
}

}  // namespace

std::vector<SilhouetteTotals> score_rows(Dataset& data, std::span<const Clustering> clusterings,
                                         std::span<const std::int64_t> sample,
                                         std::span<double* const> scores) {
  const auto counts = count_clusters(data, clusterings);
  std::vector<LabelRange> ranges;
  std::vector<SilhouetteTotals> totals;
  for (const std::vector<LabelCount>& clusters : counts) {
    ranges.push_back({clusters.front().label, clusters.back().label});
    totals.push_back({{}, std::ssize(clusters)});
  }
  std::vector<double*> targets(clusterings.size());
  std::ranges::copy(scores, targets.begin());
  const MedianScaling scaling(data, sample);

  bool whole = false;
  if (data.sole_block() != nullptr) {
    with_scorer(data, clusterings, [&](Scorer& scorer, std::span<const Labeling> labelings) {
      whole = scorer.can_score(labelings, sample.empty());
    });
  }
  const std::size_t scratch = silhouette_scratch_bytes(data.rows(), data.cols(), counts.size());
  const std::size_t available = data.sole_block() != nullptr ? data.backend().memory().available()
                                                             : query_bytes(data, counts.size());
  // Whatever the limit, queries need a slot for one cluster and one for the rows left out.
  const int max_slots = std::max(affordable_slots(scratch, available), whole ? 1 : 2);

  for (const auto& [members, by_cluster] :
       plan_passes(ranges, max_slots, whole && sample.empty())) {
    const auto pass = pick(clusterings, members);
    const auto pass_ranges = pick(ranges, members);
    const auto pass_counts = pick(counts, members);
    const auto pass_targets = pick(targets, members);
    ScoreJob job{sample,       scaling.view(), {},        pass_ranges, pass_counts,
                 pass_targets, by_cluster,     max_slots, scratch};
    std::vector<SilhouetteSums> sums;
    if (whole) {
      with_scorer(data, pass, [&](Scorer& scorer, std::span<const Labeling> labelings) {
        job.labelings = labelings;
        sums = scorer.score(job);
      });
    } else {
      // The blocks' tiles and lists need more than the queries do.
      job.scratch_bytes = std::min(scratch / 2, available / 3);
      sums = score_as_queries(data, job, pass);
    }
    for (std::size_t i = 0; i < sums.size(); ++i) {
      static_cast<SilhouetteSums&>(totals[members[i]]) = sums[i];
    }
  }
  return totals;
}

}  // namespace warpmeans::core
