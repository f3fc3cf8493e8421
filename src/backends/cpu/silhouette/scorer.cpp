#include "backends/cpu/silhouette/scorer.hpp"

#include <algorithm>

#include "backends/cpu/silhouette/labels.hpp"
#include "backends/cpu/silhouette/pass.hpp"

namespace warpmeans::cpu {
namespace {

using namespace scoring;

class Scorer final : public core::Scorer {
 public:
  Scorer(const Context& context, Metric metric, CodedRows* coded)
      : rows_(context.rows),
        metric_(metric),
        threads_(context.threads),
        memory_(context.memory),
        coded_(coded) {}

  std::vector<core::LabelCount> count_labels(const core::Labeling& labeling) override {
    const int workers = threads_.workers_for(static_cast<double>(rows_.count));
    std::vector<core::LabelTally> tallies(workers);
    threads_.run(
        divide_up(rows_.count, segment_rows), workers, [&](std::int64_t segment, int worker) {
          const std::int64_t first = segment * segment_rows;
          tallies[worker].add(labeling.from(first), std::min(segment_rows, rows_.count - first));
        });
    for (int worker = 1; worker < workers; ++worker) tallies[0].add(tallies[worker].counts());
    return tallies[0].counts();
  }

  /// Takes the rows in ranges whose lists fit the memory.
  void add_distances(const core::DistanceJob& job, std::span<double> sums) override {
    drop_codes();
    const std::size_t scratch =
        core::silhouette_scratch_bytes(rows_.count, rows_.cols, job.labelings.size()) / 2;
    // A few segments for each worker to sort are enough to hide what a range costs to start.
    const auto range_rows = static_cast<std::int64_t>(std::clamp<std::size_t>(
        memory_.available() / 2 / core::list_bytes, tile_rows, 4 * segment_rows * threads_.size()));
    for (std::int64_t first = 0; first < rows_.count; first += range_rows) {
      const Rows range = core::rows_from(rows_, first, std::min(range_rows, rows_.count - first));
      std::vector<core::Labeling> labelings;
      for (const core::Labeling& labeling : job.labelings) {
        labelings.push_back(labeling.from(first));
      }
      const PassLabels labels =
          job.chosen.empty()
              ? order_by_tuple(core::assign_slots(labelings, job.ranges), range.count, threads_,
                               memory_)
              : order_chosen(labelings.front(), job.chosen, range.count, threads_, memory_);
      if (labels.places > 0)
        add_sums({range, metric_, threads_, memory_, scratch, labels, {}}, job, sums);
    }
  }

  /// A sample is quicker as queries, since the rows then need no order over the whole block.
  bool can_score(std::span<const core::Labeling> /*labelings*/, bool every_row) override {
    drop_codes();
    return every_row && memory_.available() >= rows_.count * core::list_bytes;
  }

  std::vector<core::SilhouetteSums> score(const core::ScoreJob& job) override {
    auto untrusted = memory_.take<std::int32_t>(rows_.count);
    const PassLabels labels =
        job.by_cluster
            ? order_by_cluster(job.labelings[0], job.counts[0], rows_.count, threads_, memory_)
            : order_by_tuple(core::assign_slots(job.labelings, job.ranges), rows_.count, threads_,
                             memory_);
    std::vector<core::SilhouetteSums> sums(job.labelings.size());
    std::vector<SilhouetteOutput> outputs(sums.size());
    for (std::size_t i = 0; i < sums.size(); ++i) outputs[i] = {job.scores[i], &sums[i]};
    const SilhouettePass pass{rows_,  metric_, threads_, memory_, job.scratch_bytes,
                              labels, outputs};
    const std::int64_t left = score_in_float32(pass, job.scaling, untrusted.data());
    if (left > 0) score_in_float64(pass, std::span(untrusted.data(), left));
    return sums;
  }

 private:
  void drop_codes() {
    if (coded_ != nullptr) coded_->drop_codes();
  }

  const Rows& rows_;
  Metric metric_;
  core::ThreadPool& threads_;
  core::Memory& memory_;
  CodedRows* coded_;
};

}  // namespace

std::unique_ptr<core::Scorer> make_scorer(const Context& context, Metric metric, CodedRows* coded) {
  return std::make_unique<Scorer>(context, metric, coded);
}

}  // namespace warpmeans::cpu
