#include "backends/cpu/silhouette/silhouette.hpp"

#include <algorithm>

#include "backends/cpu/silhouette/labels.hpp"
#include "backends/cpu/silhouette/pass.hpp"
#include "backends/labels.hpp"
#include "backends/silhouette_plan.hpp"

namespace warpmeans::cpu {

using namespace scoring;

std::vector<core::SilhouetteSums> silhouette(const Rows& rows, Metric metric,
                                             core::ThreadPool& threads, core::Memory& memory,
                                             std::span<const core::Labeling> labelings) {
  const auto probes = static_cast<int>(std::min<std::int64_t>(core::scaling_probes, rows.count));
  const core::ScalingPlan plan(
      rows.cols, core::exact_in_float32(rows.type, metric), probes, [&](int probe, int col) {
        return rows.value(core::probed_row(probe, probes, rows.count), col);
      });

  const auto ranges = label_ranges(labelings, rows.count, threads);
  const std::size_t scratch =
      core::silhouette_scratch_bytes(rows.count, rows.cols, labelings.size());
  const int max_slots = core::affordable_slots(scratch, memory.available());

  std::vector<core::SilhouetteSums> results(labelings.size(), {.clusters = 1});
  auto untrusted = memory.take<std::int32_t>(rows.count);
  for (const core::PassPlan& sharing : core::plan_passes(ranges, max_slots, true)) {
    const int first = sharing.labelings.front();
    const PassLabels labels =
        sharing.by_cluster
            ? order_by_cluster(labelings[first], ranges[first], rows.count, threads, memory)
            : order_by_tuple(core::assign_slots(sharing, labelings, ranges), rows.count, threads,
                             memory);

    std::vector<SilhouetteOutput> outputs;
    for (const int index : sharing.labelings) {
      const NumberedClusters& clusters = labels.labelings[outputs.size()];
      results[index].clusters =
          clusters.count - std::count(clusters.sizes, clusters.sizes + clusters.count, 0);
      outputs.push_back({labelings[index].scores, &results[index]});
    }
    const SilhouettePass pass{rows, metric, threads, memory, scratch, labels, outputs};
    const std::int64_t left = score_in_float32(pass, plan.scaling(), untrusted.data());
    if (left > 0) score_in_float64(pass, std::span(untrusted.data(), left));
  }
  return results;
}

std::vector<core::LabelCount> count_labels(const core::Labeling& labeling, std::int64_t rows,
                                           core::ThreadPool& threads) {
  const int workers = threads.workers_for(static_cast<double>(rows));
  std::vector<core::LabelTally> tallies(workers);
  threads.run(divide_up(rows, segment_rows), workers, [&](std::int64_t segment, int worker) {
    const std::int64_t first = segment * segment_rows;
    tallies[worker].add(core::labels_from(labeling, first), std::min(segment_rows, rows - first));
  });
  for (int worker = 1; worker < workers; ++worker) tallies[0].add(tallies[worker].counts());
  return tallies[0].counts();
}

void add_distances(const Rows& rows, Metric metric, core::ThreadPool& threads, core::Memory& memory,
                   const core::DistanceJob& job, std::span<double> sums) {
  const std::size_t scratch =
      core::silhouette_scratch_bytes(rows.count, rows.cols, job.labelings.size()) / 2;
  // A few segments for each worker to sort are enough to hide what a range costs to start.
  const auto range_rows = static_cast<std::int64_t>(std::clamp<std::size_t>(
      memory.available() / 2 / core::list_bytes, tile_rows, 4 * segment_rows * threads.size()));
  for (std::int64_t first = 0; first < rows.count; first += range_rows) {
    const Rows range = core::rows_from(rows, first, std::min(range_rows, rows.count - first));
    std::vector<core::Labeling> labelings;
    for (const core::Labeling& labeling : job.labelings) {
      labelings.push_back(core::labels_from(labeling, first));
    }
    const PassLabels labels =
        job.chosen.empty()
            ? order_by_tuple(core::assign_slots(labelings, job.ranges), range.count, threads,
                             memory)
            : order_chosen(labelings.front(), job.chosen, range.count, threads, memory);
    if (labels.places > 0)
      add_sums({range, metric, threads, memory, scratch, labels, {}}, job, sums);
  }
}

}  // namespace warpmeans::cpu
