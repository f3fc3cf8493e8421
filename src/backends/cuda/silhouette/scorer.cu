#include "backends/cuda/silhouette/scorer.hpp"

#include <algorithm>
#include <vector>

#include "backends/cuda/platform/card.hpp"
#include "backends/cuda/silhouette/card_queries.hpp"
#include "backends/cuda/silhouette/labels.hpp"
#include "backends/cuda/silhouette/pass.cuh"

namespace warpmeans::cuda {
namespace {

using namespace scoring;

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
    labeling = {copies.back().data(), 1, MemorySpace::device};
    context.checkpoint();
  }
  return copies;
}

/// What a row takes in lists and in copies of host labels.
std::size_t row_bytes(std::span<const core::Labeling> labelings) {
  const auto copied = std::ranges::count(labelings, MemorySpace::host, &core::Labeling::space);
  return core::list_bytes + copied * sizeof(std::int32_t);
}

Buffer<double> upload_origin(const Context& context, Scaling scaling) {
  return context.upload(
      std::span(scaling.origin, scaling.origin != nullptr ? context.rows.cols : 0));
}

class Scorer final : public core::Scorer {
 public:
  Scorer(const Context& context, RowCopies& copies) : context_(context), copies_(copies) {}

  std::vector<core::LabelCount> count_labels(const core::Labeling& labeling) override {
    if (labeling.space == MemorySpace::device) {
      check_on_card("labels", labeling.labels, context_.card.ordinal);
    }
    return scoring::count_labels(context_, labeling);
  }

  std::vector<std::int32_t> read_labels(const core::Labeling& labeling,
                                        std::span<const std::int64_t> rows) override {
    return scoring::read_labels(context_, labeling, rows);
  }

  /// Takes the rows in ranges whose lists fit the memory.
  void add_distances(const core::DistanceJob& job, std::span<double> sums) override {
    copies_.drop_half_rows();
    const Rows& rows = context_.rows;
    Rows queries = job.queries;
    Buffer<double> uploaded;
    if (job.query_space == MemorySpace::host) {
      uploaded = context_.upload(
          std::span(static_cast<const double*>(queries.data), queries.count * rows.cols));
      queries.data = uploaded.data();
    }
    const auto origin = upload_origin(context_, job.scaling);
    const Scaling scaling{origin.data(), job.scaling.scale};
    auto totals = context_.upload<double>(sums);

    const std::size_t scratch =
        core::silhouette_scratch_bytes(rows.count, rows.cols, job.labelings.size()) / 2;
    const auto range_rows = static_cast<std::int64_t>(std::clamp<std::size_t>(
        context_.memory.available() / 2 / row_bytes(job.labelings), tile_rows, max_sorted_rows));
    context_.for_each_row_range(range_rows, [&](RowRange part) {
      Context range = context_;
      range.rows = core::rows_from(rows, part.begin, part.size());
      std::vector<core::Labeling> labelings;
      for (const core::Labeling& labeling : job.labelings) {
        labelings.push_back(labeling.from(part.begin));
      }
      const auto copies = bring_to_card(range, labelings);
      const PassLabels labels =
          job.chosen.empty() ? order_by_tuple(range, core::assign_slots(labelings, job.ranges))
                             : order_chosen(range, labelings.front(), job.chosen);
      if (labels.places == 0) return;
      add_sums({range, labels, scratch, queries, nullptr, nullptr}, scaling, job.in_float64,
               totals.data());
    });
    context_.copy(sums.data(), totals.data(), sums.size_bytes());
    context_.synchronize();
  }

  bool can_score(std::span<const core::Labeling> labelings, bool /*every_row*/) override {
    copies_.drop_half_rows();
    return context_.memory.available() >= context_.rows.count * row_bytes(labelings);
  }

  std::vector<core::SilhouetteSums> score(const core::ScoreJob& job) override {
    std::vector<core::Labeling> labelings(job.labelings.begin(), job.labelings.end());
    const auto copies = bring_to_card(context_, labelings);
    const auto origin = upload_origin(context_, job.scaling);
    const auto sample = context_.upload(job.sample);
    const std::int64_t scored = job.sample.empty() ? context_.rows.count : std::ssize(job.sample);
    const PassLabels labels =
        job.by_cluster ? order_by_cluster(context_, labelings[0], job.counts[0], job.max_slots)
                       : order_by_tuple(context_, core::assign_slots(labelings, job.ranges));

    // Scores that go to the host are gathered on the card first.
    std::vector<Buffer<double>> gathered;
    std::vector<Output> outputs;
    for (double* scores : job.scores) {
      const bool to_host = scores != nullptr && context_.input_space == MemorySpace::host;
      gathered.push_back(context_.memory.take<double>(to_host ? scored : 0));
      outputs.push_back({to_host ? gathered.back().data() : scores, 0, 0});
    }
    auto on_card = context_.upload(outputs);
    scoring::score(
        {context_, labels, job.scratch_bytes, context_.rows, sample.data(), on_card.data()},
        {origin.data(), job.scaling.scale}, scored);

    for (std::size_t i = 0; i < outputs.size(); ++i) {
      context_.copy(job.scores[i], gathered[i].data(), gathered[i].size() * sizeof(double));
      // An exception would free the target while the copy is still queued.
      if (!gathered[i].empty()) context_.synchronize();
    }
    std::vector<core::SilhouetteSums> sums;
    for (const Output& output : context_.download(on_card.data(), outputs.size())) {
      sums.push_back({output.sum, output.sum_of_squares});
    }
    return sums;
  }

  std::unique_ptr<core::QueryStore> card_queries(const core::Ranks* ranks,
                                                 std::int64_t first_row) override {
    return std::make_unique<CardQueries>(context_, ranks, first_row);
  }

 private:
  const Context& context_;
  RowCopies& copies_;
};

}  // namespace

std::unique_ptr<core::Scorer> make_scorer(const Context& context, RowCopies& copies) {
  return std::make_unique<Scorer>(context, copies);
}

}  // namespace warpmeans::cuda
