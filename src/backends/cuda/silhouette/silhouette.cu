#include <algorithm>
#include <vector>

#include "backends/cuda/platform/launch.cuh"
#include "backends/cuda/silhouette/labels.hpp"
#include "backends/cuda/silhouette/pass.cuh"
#include "backends/cuda/silhouette/silhouette.hpp"
#include "backends/labels.hpp"
#include "backends/silhouette_plan.hpp"

namespace warpmeans::cuda::scoring {
namespace {

/// Grid: probes.
__global__ void read_probes(Rows rows, double* values) {
  const std::int64_t row =
      core::probed_row(static_cast<int>(blockIdx.x), static_cast<int>(gridDim.x), rows.count);
  for (int col = static_cast<int>(threadIdx.x); col < rows.cols;
       col += static_cast<int>(blockDim.x)) {
    values[std::int64_t{blockIdx.x} * rows.cols + col] = rows.value(row, col);
  }
}

core::ScalingPlan plan_scaling(const Context& context) {
  const Rows& rows = context.rows;
  const auto probes = static_cast<int>(std::min<std::int64_t>(core::scaling_probes, rows.count));
  auto on_card = context.memory.take<double>(std::size_t{1} * probes * rows.cols);
  launch(context, read_probes, probes, 64, 0, rows, on_card.data());
  const auto values = context.download(on_card.data(), on_card.size());
  return {rows.cols, core::exact_in_float32(rows.type, context.metric), probes,
          [&](std::size_t probe, int col) { return values[probe * rows.cols + col]; }};
}

/// Points each labeling that is on the host at a copy on the card, and returns the copies.
std::vector<Buffer<std::int32_t>> bring_to_card(const Context& context,
                                                std::span<core::Labeling> labelings) {
  std::vector<Buffer<std::int32_t>> copies;
  for (core::Labeling& labeling : labelings) {
    if (labeling.space != MemorySpace::host) continue;
    std::vector<std::int32_t> labels(context.rows.count);
    for (std::int64_t row = 0; row < context.rows.count; ++row)
      labels[row] = labeling.labels[row * labeling.stride];
    copies.push_back(context.upload(labels));
    labeling = {copies.back().data(), 1, MemorySpace::device, labeling.scores};
    context.checkpoint();
  }
  return copies;
}

/// What a row takes in lists and in copies of host labels.
std::size_t row_bytes(std::span<const core::Labeling> labelings) {
  const auto copied = std::ranges::count(labelings, MemorySpace::host, &core::Labeling::space);
  return core::list_bytes + copied * sizeof(std::int32_t);
}

}  // namespace
}  // namespace warpmeans::cuda::scoring

namespace warpmeans::cuda {

std::vector<core::SilhouetteSums> silhouette(const Context& context,
                                             std::span<const core::Labeling> given,
                                             std::span<const std::int64_t> sample) {
  using namespace scoring;
  std::vector<core::Labeling> labelings(given.begin(), given.end());
  const auto copies = bring_to_card(context, labelings);
  const core::ScalingPlan scaling = plan_scaling(context);
  const auto origin = context.upload(scaling.origin);
  const auto sample_on_card = context.upload(sample);
  const std::int64_t scored = sample.empty() ? context.rows.count : std::ssize(sample);

  const auto ranges = label_ranges(context, labelings);
  const std::size_t scratch =
      core::silhouette_scratch_bytes(context.rows.count, context.rows.cols, labelings.size());
  const int max_slots = core::affordable_slots(scratch, context.memory.available());

  std::vector<core::SilhouetteSums> results(labelings.size(), {.clusters = 1});
  for (const core::PassPlan& sharing : core::plan_passes(ranges, max_slots, sample.empty())) {
    const int first = sharing.labelings.front();
    const PassLabels labels =
        sharing.by_cluster
            ? order_by_cluster(context, labelings[first], ranges[first], max_slots)
            : order_by_tuple(context, core::assign_slots(sharing, labelings, ranges));

    // Scores that go to the host are gathered on the card first.
    std::vector<Buffer<double>> gathered;
    std::vector<Output> outputs;
    for (const int index : sharing.labelings) {
      double* scores = labelings[index].scores;
      const bool to_host = scores != nullptr && context.input_space == MemorySpace::host;
      gathered.push_back(context.memory.take<double>(to_host ? scored : 0));
      outputs.push_back({to_host ? gathered.back().data() : scores, 0, 0});
    }
    auto outputs_on_card = context.upload(outputs);
    score({context, labels, scratch, context.rows, sample_on_card.data(), outputs_on_card.data()},
          {origin.data(), scaling.scale}, scored);

    for (std::size_t i = 0; i < outputs.size(); ++i) {
      context.copy(labelings[sharing.labelings[i]].scores, gathered[i].data(),
                   gathered[i].size() * sizeof(double));
      // An exception would free the target while the copy is still queued.
      if (!gathered[i].empty()) context.synchronize();
    }
    outputs = context.download(outputs_on_card.data(), outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      results[sharing.labelings[i]] = {labels.occupied[i], outputs[i].sum,
                                       outputs[i].sum_of_squares};
    }
  }
  return results;
}

bool silhouette_fits(const Context& context, std::span<const core::Labeling> labelings) {
  return context.memory.available() >= context.rows.count * scoring::row_bytes(labelings);
}

void add_distances(const Context& context, const core::DistanceJob& job, std::span<double> sums) {
  using namespace scoring;
  const Rows& rows = context.rows;
  Rows queries = job.queries;
  Buffer<double> uploaded;
  if (job.query_space == MemorySpace::host) {
    uploaded = context.upload(
        std::span(static_cast<const double*>(queries.data), queries.count * rows.cols));
    queries.data = uploaded.data();
  }
  const auto origin =
      context.upload(std::span(job.scaling.origin, job.scaling.origin != nullptr ? rows.cols : 0));
  const Scaling scaling{origin.data(), job.scaling.scale};
  auto totals = context.upload<double>(sums);

  const std::size_t scratch =
      core::silhouette_scratch_bytes(rows.count, rows.cols, job.labelings.size()) / 2;
  const auto range_rows = static_cast<std::int64_t>(std::clamp<std::size_t>(
      context.memory.available() / 2 / row_bytes(job.labelings), tile_rows, max_sorted_rows));
  context.for_each_row_range(range_rows, [&](RowRange part) {
    Context range = context;
    range.rows = core::rows_from(rows, part.begin, part.size());
    std::vector<core::Labeling> labelings;
    for (const core::Labeling& labeling : job.labelings) {
      labelings.push_back(core::labels_from(labeling, part.begin));
    }
    const auto copies = bring_to_card(range, labelings);
    const PassLabels labels = job.chosen.empty()
                                  ? order_by_tuple(range, core::assign_slots(labelings, job.ranges))
                                  : order_chosen(range, labelings.front(), job.chosen);
    if (labels.places == 0) return;
    add_sums({range, labels, scratch, queries, nullptr, nullptr}, scaling, job.in_float64,
             totals.data());
  });
  context.copy(sums.data(), totals.data(), sums.size_bytes());
  context.synchronize();
}

}  // namespace warpmeans::cuda
