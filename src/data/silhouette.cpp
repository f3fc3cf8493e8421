#include "data/silhouette.hpp"

#include <algorithm>

#include "backends/labels.hpp"
#include "backends/silhouette_plan.hpp"
#include "kernels/common/distance.hpp"
#include "runtime/checks.hpp"

namespace warpmeans::core {
namespace {

/// Adds in rank order. An all-reduce may round differently on each rank, and then they would
/// disagree on which queries go round again.
void add_over_ranks(const Ranks& ranks, std::span<double> sums) {
  if (ranks.communicator() == nullptr) return;
  const std::size_t piece = std::max((1 << 17) / ranks.communicator()->size(), 512);
  for (std::size_t first = 0; first < sums.size(); first += piece) {
    const std::span<double> own = sums.subspan(first, std::min(piece, sums.size() - first));
    const std::vector<double> all = ranks.gather(std::vector(own.begin(), own.end()));
    std::ranges::fill(own, 0.0);
    for (auto next = all.begin(); next != all.end();) {
      for (double& sum : own) sum += *next++;
    }
  }
}

/// Labels that are found anew in each pass must keep to their slots, even if a source breaks its
/// word. Only a cluster that was empty has none.
void check_slots(core::PartBackend& backend, const core::Labeling& share, std::int64_t k,
                 LabelRange range) {
  if (range.width() == k) return;
  const std::vector<core::LabelCount> counts = backend.count_labels(share);
  if (counts.front().label < range.lowest || counts.back().label > range.highest) {
    core::throw_changed_points();
  }
}

}  // namespace

std::vector<std::vector<core::LabelCount>> count_clusters(
    Parts& parts, std::span<const core::Labeling> labelings) {
  std::vector<core::LabelTally> own(labelings.size());
  if (parts.resident() || std::ranges::any_of(labelings, &core::Labeling::centers)) {
    parts.for_each(labelings, [&](const Part& /*part*/, core::PartBackend& backend, auto shares) {
      for (std::size_t i = 0; i < own.size(); ++i) own[i].add(backend.count_labels(shares[i]));
    });
  } else {
    // The caller's labels of streamed rows are on the host, and take no pass.
    for (std::size_t i = 0; i < own.size(); ++i) {
      own[i].add(core::count_host_labels(labelings[i], parts.own_rows(), *parts.task().monitor));
    }
  }
  std::vector<std::vector<core::LabelCount>> counts;
  for (const core::LabelTally& tally : own) {
    core::LabelTally all;
    all.add(parts.ranks().gather(tally.counts()));
    counts.push_back(all.counts());
  }
  return counts;
}

std::vector<std::int32_t> label_queries(Parts& parts, const core::Labeling& labeling,
                                        std::span<const std::int64_t> rows, const double* values) {
  const std::int64_t first_row = parts.first_row();
  const auto first = std::ranges::lower_bound(rows, first_row);
  core::RowList own(first, std::ranges::lower_bound(rows, first_row + parts.own_rows()));
  for (std::int64_t& row : own) row -= first_row;

  std::vector<std::int32_t> labels;
  if (labeling.centers != nullptr) {
    const int cols = parts.cols();
    const auto k = static_cast<int>(labeling.centers->size() / cols);
    const double* query = values + (first - rows.begin()) * cols;
    for (; labels.size() < own.size(); query += cols) {
      parts.task().monitor->poll();
      labels.push_back(nearest_center(query, labeling.centers->data(), k, cols).label);
    }
  } else if (!own.empty()) {
    labels = parts.local().read_labels(labeling, own);
  }
  // The rows are ascending, and so in rank order.
  return parts.ranks().gather(labels);
}

void sum_distances(Parts& parts, const core::DistanceJob& job, std::span<double> sums) {
  std::ranges::fill(sums, 0.0);
  parts.for_each(job.labelings, [&](const Part& /*part*/, core::PartBackend& backend, auto shares) {
    for (std::size_t i = 0; i < job.ranges.size(); ++i) {
      const core::Centers* centers = job.labelings[i].centers;
      if (centers == nullptr) continue;
      check_slots(backend, shares[i], std::ssize(*centers) / parts.cols(), job.ranges[i]);
    }
    core::DistanceJob share = job;
    share.labelings = shares;
    backend.add_distances(share, sums);
  });
  add_over_ranks(parts.ranks(), sums);
}

std::vector<core::SilhouetteSums> silhouette(core::Backend& whole, Parts& parts,
                                             std::span<const core::Labeling> labelings,
                                             std::span<const std::int64_t> sample,
                                             core::QueryStore* store) {
  const Ranks& ranks = parts.ranks();
  // A streamed part and its labels take their share later.
  std::size_t available =
      std::min(parts.placement().room, whole.memory().available()) / (parts.resident() ? 1 : 2);
  // The blocks are sized for all rows, but a rank's memory should follow its share of them.
  const int size = ranks.communicator() != nullptr ? ranks.communicator()->size() : 1;
  available = std::min(available, 2 * core::silhouette_scratch_bytes(
                                          parts.rows() / size, parts.cols(), labelings.size()));
  const core::QueryTask task{
      .rows = parts.rows(),
      .cols = parts.cols(),
      .type = parts.task().points.type,
      .metric = parts.task().metric,
      .available = static_cast<std::size_t>(ranks.least(static_cast<std::int64_t>(available))),
      .first_kept = parts.first_row(),
      .end_kept = parts.first_row() + parts.own_rows(),
      .store = store};
  return core::score_queries(whole, task, labelings, sample);
}

}  // namespace warpmeans::core
