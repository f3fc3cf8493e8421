#include "algorithms/silhouette/queries.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "backends/labels.hpp"
#include "kernels/common/silhouette/score.hpp"

namespace warpmeans::core {
namespace {

/// A labeling of a pass.
struct Clusters {
  Labeling labeling;
  std::span<const LabelCount> counts;
  SilhouetteSums* sums;
};

/// What a query knows of one labeling.
struct Standing {
  double own_sum;
  double nearest_mean;
  std::int32_t cluster;
};

LabelRange range_of(std::span<const LabelCount> counts) {
  return {counts.front().label, counts.back().label};
}

class HostQueries final : public QueryStore {
 public:
  HostQueries(Backend& backend, const QueryTask& task, Memory& memory, std::int64_t capacity)
      : backend_(backend), task_(task), values_(memory.take<double>(capacity * task.cols)) {}

  [[nodiscard]] MemorySpace space() const override { return MemorySpace::host; }

  Rows load(std::span<const std::int64_t> rows) override {
    // `read_rows` returns a copy that the memory limit does not see, so keep it small.
    const std::size_t piece = std::max<std::size_t>((1 << 16) / task_.cols, 1);
    for (std::size_t first = 0; first < rows.size(); first += piece) {
      const auto some = rows.subspan(first, std::min(piece, rows.size() - first));
      std::ranges::copy(backend_.read_rows(some), &values_[first * task_.cols]);
    }
    return queries_ = rows_of(MatrixView<double>(values_.data(), std::ssize(rows), task_.cols));
  }

  std::vector<double> reaches(Scaling scaling) override {
    std::vector<double> reaches(queries_.count);
    for (std::int64_t query = 0; query < queries_.count; ++query) {
      reaches[query] = scaling.norm(queries_, query, task_.metric);
    }
    return reaches;
  }

 private:
  Backend& backend_;
  const QueryTask& task_;
  Buffer<double> values_;
  Rows queries_{};
};

/// One scaling serves all blocks, so that few rows are read to the host however small the blocks
/// are.
ScalingPlan plan_scaling(Backend& backend, const QueryTask& task,
                         std::span<const std::int64_t> sample) {
  const std::int64_t scored = sample.empty() ? task.rows : std::ssize(sample);
  const auto probes = static_cast<int>(std::min<std::int64_t>(scaling_probes, scored));
  RowList rows(probes);
  for (int probe = 0; probe < probes; ++probe) {
    const std::int64_t place = probed_row(probe, probes, scored);
    rows[probe] = sample.empty() ? place : sample[place];
  }
  const Centers values = backend.read_rows(rows);
  return {task.cols, exact_in_float32(task.type, task.metric), probes,
          [&](std::size_t probe, int col) { return values[probe * task.cols + col]; }};
}

/// Scores the labelings of one pass.
class QueryScorer {
 public:
  /// `window` is 0 if every value in each labeling's range can have a slot. Otherwise there is one
  /// labeling, and its clusters take their turns that many at a time.
  QueryScorer(Backend& backend, const QueryTask& task, std::vector<Clusters> pass, int window,
              std::size_t budget, std::int64_t scored)
      : backend_(backend),
        task_(task),
        pass_(std::move(pass)),
        window_(window),
        off_card_(host_allocator(), MemorySpace::host, nullptr, 0) {
    std::int64_t slots = window;
    for (const Clusters& clusters : pass_) {
      labelings_.push_back(clusters.labeling);
      if (window == 0) slots += ranges_.emplace_back(range_of(clusters.counts)).width();
    }
    const std::size_t query_bytes =
        (task.cols + slots) * sizeof(double) + pass_.size() * (sizeof(Standing) + sizeof(double));
    const auto most = static_cast<std::int64_t>(std::max<std::size_t>(budget / query_bytes, 1));
    block_ = divide_up(scored, divide_up(scored, most));

    Memory& memory = backend.memory().space() == MemorySpace::host ? backend.memory() : off_card_;
    store_ = task.store != nullptr ? task.store : &on_host_.emplace(backend, task, memory, block_);
    sums_ = memory.take<double>(block_ * slots);
    standings_ = memory.take<Standing>(block_ * pass_.size());
    scores_ = memory.take<double>(block_ * pass_.size());
  }

  [[nodiscard]] std::int64_t block() const { return block_; }

  /// Scores a block of ascending rows.
  void score(std::span<const std::int64_t> rows, Scaling scaling) {
    read(rows);
    measure(scaling, false);
    keep_untrusted(scaling);
    if (!members_.empty()) {
      RowList untrusted;
      for (const std::int32_t member : members_) untrusted.push_back(rows[member]);
      queries_ = store_->load(untrusted);
      measure({}, true);
    }
    for (std::int64_t query = 0; query < std::ssize(members_); ++query) record(query);

    const auto first = std::ranges::lower_bound(rows, task_.first_kept) - rows.begin();
    const auto end = std::ranges::lower_bound(rows, task_.end_kept) - rows.begin();
    for (std::size_t index = 0; index < pass_.size() && first < end; ++index) {
      double*& target = pass_[index].labeling.scores;
      if (target == nullptr) continue;
      backend_.write_result(target, &scores_[index * block_ + first],
                            (end - first) * sizeof(double), MemorySpace::host);
      target += end - first;
    }
  }

 private:
  Standing& standing(std::size_t index, std::int64_t query) {
    return standings_[index * block_ + query];
  }

  void read(std::span<const std::int64_t> rows) {
    members_.resize(rows.size());
    std::iota(members_.begin(), members_.end(), 0);
    queries_ = store_->load(rows);
    const auto* values = on_host_ ? static_cast<const double*>(queries_.data) : nullptr;
    for (std::size_t index = 0; index < pass_.size(); ++index) {
      const auto labels = backend_.label_queries(labelings_[index], rows, values);
      for (std::int64_t query = 0; query < std::ssize(rows); ++query) {
        standing(index, query).cluster = number_of(pass_[index].counts, labels[query]);
      }
    }
  }

  /// Brings the queries' standings up to date with all rows.
  void measure(Scaling scaling, bool in_float64) {
    for (std::size_t index = 0; index < pass_.size(); ++index) {
      for (std::int64_t query = 0; query < std::ssize(members_); ++query) {
        standing(index, query).nearest_mean = std::numeric_limits<double>::infinity();
      }
    }
    const DistanceJob job{queries_, store_->space(), scaling, in_float64, labelings_, ranges_, {}};
    if (window_ > 0) {
      measure_in_windows(job);
    } else {
      measure_at_once(job);
    }
  }

  void measure_at_once(const DistanceJob& job) {
    take_sums(job);
    std::int64_t first_slot = 0;
    for (std::size_t index = 0; index < pass_.size(); ++index) {
      const auto counts = pass_[index].counts;
      for (std::int32_t cluster = 0; cluster < std::ssize(counts); ++cluster) {
        close_cluster(index, cluster, first_slot + counts[cluster].label - ranges_[index].lowest);
      }
      first_slot += ranges_[index].width();
    }
  }

  void measure_in_windows(DistanceJob job) {
    const auto counts = pass_.front().counts;
    for (std::int64_t first = 0; first < std::ssize(counts); first += window_) {
      std::vector<std::int32_t> chosen(std::min<std::int64_t>(window_, std::ssize(counts) - first));
      for (std::size_t slot = 0; slot < chosen.size(); ++slot) {
        chosen[slot] = counts[first + slot].label;
      }
      job.chosen = chosen;
      take_sums(job);
      for (std::int64_t slot = 0; slot < std::ssize(chosen); ++slot) {
        close_cluster(0, static_cast<std::int32_t>(first + slot), slot);
      }
    }
  }

  void take_sums(const DistanceJob& job) {
    backend_.sum_distances(job, std::span(sums_.data(), job.slots() * job.queries.count));
  }

  void close_cluster(std::size_t index, std::int32_t cluster, std::int64_t slot) {
    const double* sums = &sums_[slot * members_.size()];
    const double inverse = 1 / static_cast<double>(pass_[index].counts[cluster].rows);
    for (std::int64_t query = 0; query < std::ssize(members_); ++query) {
      Standing& known = standing(index, query);
      if (known.cluster == cluster) {
        known.own_sum = sums[query];
      } else {
        // In this order a NaN is passed over, as `trusted` expects.
        known.nearest_mean = std::min(known.nearest_mean, sums[query] * inverse);
      }
    }
  }

  std::int64_t own_size(std::size_t index, std::int64_t query) {
    return pass_[index].counts[standing(index, query).cluster].rows;
  }

  /// Records the queries whose float32 sums stand, and moves the others to the front.
  void keep_untrusted(Scaling scaling) {
    // Only a scaling with an origin rounds the queries.
    const std::vector<double> reaches =
        scaling.origin != nullptr ? store_->reaches(scaling) : std::vector<double>(queries_.count);
    std::int64_t kept = 0;
    for (std::int64_t query = 0; query < queries_.count; ++query) {
      const double reach = reaches[query];
      bool stands = true;
      for (std::size_t index = 0; index < pass_.size(); ++index) {
        const Standing& last = standing(index, query);
        stands &= trusted(last.own_sum, own_size(index, query), last.nearest_mean, reach);
      }
      if (stands) {
        record(query);
        continue;
      }
      for (std::size_t index = 0; index < pass_.size(); ++index) {
        standing(index, kept) = standing(index, query);
      }
      members_[kept++] = members_[query];
    }
    members_.resize(kept);
  }

  void record(std::int64_t query) {
    for (std::size_t index = 0; index < pass_.size(); ++index) {
      const Standing& last = standing(index, query);
      const double score =
          silhouette_score(last.own_sum, own_size(index, query), last.nearest_mean);
      scores_[index * block_ + members_[query]] = score;
      pass_[index].sums->sum += score;
      pass_[index].sums->sum_of_squares += score * score;
    }
  }

  Backend& backend_;
  const QueryTask& task_;
  std::vector<Clusters> pass_;
  int window_;
  std::vector<Labeling> labelings_;
  std::vector<LabelRange> ranges_;
  /// Beside a card, the caller's allocator and limit are meant for the card.
  Memory off_card_;

  std::int64_t block_ = 0;
  /// By query: its place in the block.
  std::vector<std::int32_t> members_;
  std::optional<HostQueries> on_host_;
  QueryStore* store_;
  Rows queries_{};
  Buffer<double> sums_;
  Buffer<Standing> standings_;
  Buffer<double> scores_;
};

}  // namespace

std::vector<SilhouetteSums> score_queries(Backend& backend, const QueryTask& task,
                                          std::span<const Labeling> labelings,
                                          std::span<const std::int64_t> sample) {
  const auto counts = backend.count_clusters(labelings);
  std::vector<LabelRange> ranges;
  std::vector<SilhouetteSums> results;
  for (const std::vector<LabelCount>& clusters : counts) {
    ranges.push_back(range_of(clusters));
    results.push_back({.clusters = std::ssize(clusters)});
  }

  const std::size_t scratch = silhouette_scratch_bytes(task.rows, task.cols, labelings.size());
  // Whatever the limit, a window needs a slot for one cluster and one for the rows left out.
  const int max_slots = std::max(affordable_slots(scratch, task.available), 2);
  // The backend's tiles and lists need more than the queries do.
  const std::size_t budget = std::min(scratch / 2, task.available / 3);
  const std::int64_t scored = sample.empty() ? task.rows : std::ssize(sample);
  const ScalingPlan scaling = plan_scaling(backend, task, sample);

  for (const PassPlan& plan : plan_passes(ranges, max_slots, false)) {
    std::vector<Clusters> pass;
    for (const int index : plan.labelings) {
      pass.push_back({labelings[index], counts[index], &results[index]});
    }
    const std::int64_t window =
        plan.by_cluster ? std::min<std::int64_t>(max_slots - 1, pass.front().sums->clusters) : 0;
    QueryScorer scorer(backend, task, std::move(pass), static_cast<int>(window), budget, scored);
    for (std::int64_t first = 0; first < scored; first += scorer.block()) {
      RowList rows(std::min(scorer.block(), scored - first));
      for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
        rows[i] = sample.empty() ? first + i : sample[first + i];
      }
      scorer.score(rows, scaling.scaling());
    }
  }
  return results;
}

}  // namespace warpmeans::core
