#include "algorithms/silhouette/queries.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "data/rows.hpp"
#include "kernels/common/distance.hpp"
#include "kernels/common/silhouette/score.hpp"

namespace warpmeans::core {
namespace {

/// What a query knows of one labeling.
struct RunningScore {
  double own_sum;
  double nearest_mean;
  std::int32_t cluster;
};

class HostQueries final : public QueryStore {
 public:
  HostQueries(Dataset& data, Memory& memory, std::int64_t capacity)
      : data_(data), values_(memory.take<double>(capacity * data.cols())) {}

  Rows load(std::span<const std::int64_t> rows) override {
    // `read_rows` returns a copy that the memory limit does not see, so keep it small.
    const std::size_t piece = std::max<std::size_t>((1 << 16) / data_.cols(), 1);
    for (std::size_t first = 0; first < rows.size(); first += piece) {
      const auto some = rows.subspan(first, std::min(piece, rows.size() - first));
      std::ranges::copy(read_rows(data_, some), &values_[first * data_.cols()]);
    }
    return queries_ = rows_of(MatrixView<double>(values_.data(), std::ssize(rows), data_.cols()));
  }

  std::vector<double> norms(Scaling scaling) override {
    std::vector<double> norms(queries_.count);
    for (std::int64_t query = 0; query < queries_.count; ++query) {
      norms[query] = scaling.norm(queries_, query, data_.metric());
    }
    return norms;
  }

 private:
  Dataset& data_;
  Buffer<double> values_;
  Rows queries_{};
};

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

/// The labels of some ascending rows. `values` are theirs, and on the host if any rank streams.
std::vector<std::int32_t> labels_of(Dataset& data, const Clustering& clustering,
                                    std::span<const std::int64_t> rows, const double* values) {
  const auto among = [&](RowRange range) {
    RowList own(std::ranges::lower_bound(rows, range.begin),
                std::ranges::lower_bound(rows, range.end));
    for (std::int64_t& row : own) row -= range.begin;
    return own;
  };
  const RowRange own = data.blocks().own_rows();
  std::vector<std::int32_t> labels;
  if (clustering.batch != nullptr && data.plan().streams()) {
    // Labeling a few rows anew is quicker than a pass.
    const Centers centers = clustering.batch->centers(clustering.model);
    const int k = clustering.batch->k(clustering.model);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (!own.holds(rows[i])) continue;
      data.monitor().poll();
      labels.push_back(
          nearest_center(values + i * data.cols(), centers.data(), k, data.cols()).label);
    }
  } else if (data.blocks().streamed_from_host()) {
    labels = read_host_labels(clustering.given, among(own));
  } else {
    for_each_block(data, {&clustering, 1}, [&](const Extent& extent, Block& block, auto shares) {
      const RowList some = among(extent.rows);
      if (some.empty()) return;
      std::ranges::copy(block.scorer()->read_labels(shares[0], some), std::back_inserter(labels));
    });
  }
  return data.ranks().gather(std::move(labels));
}

class QueryScorer {
 public:
  QueryScorer(Dataset& data, const ScoreJob& job, std::span<const Clustering> clusterings,
              std::int64_t scored)
      : data_(data),
        job_(job),
        pass_(clusterings),
        targets_(job.scores.begin(), job.scores.end()),
        totals_(pass_.size()),
        window_(job.by_cluster
                    ? std::min<std::int64_t>(job.max_slots - 1, std::ssize(job.counts[0]))
                    : 0),
        off_card_(host_allocator(), MemorySpace::host, nullptr) {
    std::int64_t slots = window_;
    for (const LabelRange range : ranges()) slots += range.width();
    const std::size_t query_bytes = (data.cols() + slots) * sizeof(double) +
                                    pass_.size() * (sizeof(RunningScore) + sizeof(double));
    const auto most =
        std::max<std::int64_t>(static_cast<std::int64_t>(job.scratch_bytes / query_bytes), 1);
    chunk_ = divide_up(scored, divide_up(scored, most));

    Memory& memory = data.plan().place() != Place::card ? data.backend().memory() : off_card_;
    if (data.sole_block() != nullptr || data.links().in_step) {
      const bool alone = data.ranks().communicator() == nullptr;
      store_ = data.blocks().resident()->scorer()->card_queries(alone ? nullptr : &data.ranks(),
                                                                data.blocks().own_rows().begin);
    }
    space_ = store_ ? MemorySpace::device : MemorySpace::host;
    if (!store_) store_ = std::make_unique<HostQueries>(data, memory, chunk_);
    sums_ = memory.take<double>(chunk_ * slots);
    running_ = memory.take<RunningScore>(chunk_ * pass_.size());
    scores_ = memory.take<double>(chunk_ * pass_.size());
  }

  [[nodiscard]] std::int64_t chunk() const { return chunk_; }
  [[nodiscard]] const std::vector<SilhouetteSums>& totals() const { return totals_; }

  /// Scores a chunk of ascending rows in float32, and again in float64 those that need it.
  void score(std::span<const std::int64_t> rows) {
    read(rows);
    measure(job_.scaling, false);
    keep_untrusted(job_.scaling);
    if (!members_.empty()) {
      RowList untrusted;
      for (const std::int32_t member : members_) untrusted.push_back(rows[member]);
      queries_ = store_->load(untrusted);
      measure({}, true);
    }
    for (std::int64_t query = 0; query < std::ssize(members_); ++query) record(query);

    const RowRange own = data_.blocks().own_rows();
    const auto first = std::ranges::lower_bound(rows, own.begin) - rows.begin();
    const auto end = std::ranges::lower_bound(rows, own.end) - rows.begin();
    for (std::size_t index = 0; index < pass_.size() && first < end; ++index) {
      double*& target = targets_[index];
      if (target == nullptr) continue;
      data_.backend().copy(target, &scores_[index * chunk_ + first],
                           (end - first) * sizeof(double));
      target += end - first;
    }
  }

 private:
  /// Empty if the clusters take their turns, `window_` at a time.
  [[nodiscard]] std::span<const LabelRange> ranges() const {
    return job_.ranges.first(window_ > 0 ? 0 : job_.ranges.size());
  }

  RunningScore& running(std::size_t index, std::int64_t query) {
    return running_[index * chunk_ + query];
  }

  void read(std::span<const std::int64_t> rows) {
    members_.resize(rows.size());
    std::iota(members_.begin(), members_.end(), 0);
    queries_ = store_->load(rows);
    const auto* values = static_cast<const double*>(queries_.data);
    for (std::size_t index = 0; index < pass_.size(); ++index) {
      const auto labels = labels_of(data_, pass_[index], rows, values);
      for (std::int64_t query = 0; query < std::ssize(rows); ++query) {
        running(index, query).cluster = number_of(job_.counts[index], labels[query]);
      }
    }
  }

  /// Brings the queries' running scores up to date with all rows.
  void measure(Scaling scaling, bool in_float64) {
    for (std::size_t index = 0; index < pass_.size(); ++index) {
      for (std::int64_t query = 0; query < std::ssize(members_); ++query) {
        running(index, query).nearest_mean = std::numeric_limits<double>::infinity();
      }
    }
    const DistanceJob job{queries_, space_, scaling, in_float64, {}, ranges(), {}};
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
      const auto& counts = job_.counts[index];
      for (std::int32_t cluster = 0; cluster < std::ssize(counts); ++cluster) {
        close_cluster(index, cluster,
                      first_slot + counts[cluster].label - job_.ranges[index].lowest);
      }
      first_slot += job_.ranges[index].width();
    }
  }

  void measure_in_windows(DistanceJob job) {
    const auto& counts = job_.counts.front();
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

  void take_sums(DistanceJob job) {
    const std::span sums(sums_.data(), job.slots() * job.queries.count);
    std::ranges::fill(sums, 0.0);
    for_each_block(data_, pass_, [&](const Extent& /*extent*/, Block& block, auto shares) {
      const auto scorer = block.scorer();
      for (std::size_t i = 0; i < job.ranges.size(); ++i) check_slots(*scorer, i, shares[i]);
      job.labelings = shares;
      scorer->add_distances(job, sums);
    });
    add_over_ranks(data_.ranks(), sums);
  }

  /// Labels that are found anew in each pass must keep to their slots, even if a source breaks its
  /// word. Only a cluster that was empty has none.
  void check_slots(Scorer& scorer, std::size_t index, const Labeling& labeling) const {
    const Batch* batch = pass_[index].batch;
    const LabelRange range = job_.ranges[index];
    if (batch == nullptr || batch->keeps_labels()) return;
    if (range.width() == batch->k(pass_[index].model)) return;
    const std::vector<LabelCount> counts = scorer.count_labels(labeling);
    if (counts.front().label < range.lowest || counts.back().label > range.highest) {
      throw_changed_points();
    }
  }

  void close_cluster(std::size_t index, std::int32_t cluster, std::int64_t slot) {
    const double* sums = &sums_[slot * members_.size()];
    const double inverse = 1 / static_cast<double>(job_.counts[index][cluster].rows);
    for (std::int64_t query = 0; query < std::ssize(members_); ++query) {
      RunningScore& known = running(index, query);
      if (known.cluster == cluster) {
        known.own_sum = sums[query];
      } else {
        // In this order a NaN is passed over, as `trusted` expects.
        known.nearest_mean = std::min(known.nearest_mean, sums[query] * inverse);
      }
    }
  }

  std::int64_t own_size(std::size_t index, std::int64_t query) {
    return job_.counts[index][running(index, query).cluster].rows;
  }

  /// Records the queries whose float32 sums stand, and moves the others to the front.
  void keep_untrusted(Scaling scaling) {
    // Only a scaling with an origin rounds the queries.
    const std::vector<double> norms =
        scaling.origin != nullptr ? store_->norms(scaling) : std::vector<double>(queries_.count);
    std::int64_t kept = 0;
    for (std::int64_t query = 0; query < queries_.count; ++query) {
      const double norm = norms[query];
      bool stands = true;
      for (std::size_t index = 0; index < pass_.size(); ++index) {
        const RunningScore& last = running(index, query);
        stands &= trusted(last.own_sum, own_size(index, query), last.nearest_mean, norm);
      }
      if (stands) {
        record(query);
        continue;
      }
      for (std::size_t index = 0; index < pass_.size(); ++index) {
        running(index, kept) = running(index, query);
      }
      members_[kept++] = members_[query];
    }
    members_.resize(kept);
  }

  void record(std::int64_t query) {
    for (std::size_t index = 0; index < pass_.size(); ++index) {
      const RunningScore& last = running(index, query);
      const double score =
          silhouette_score(last.own_sum, own_size(index, query), last.nearest_mean);
      scores_[index * chunk_ + members_[query]] = score;
      totals_[index].sum += score;
      totals_[index].sum_of_squares += score * score;
    }
  }

  Dataset& data_;
  const ScoreJob& job_;
  std::span<const Clustering> pass_;
  /// By labeling: where the next scores go.
  std::vector<double*> targets_;
  std::vector<SilhouetteSums> totals_;
  std::int64_t window_;
  /// Beside a card, the caller's allocator and limit are meant for the card.
  Memory off_card_;

  std::int64_t chunk_ = 0;
  /// By query: its place in the chunk.
  std::vector<std::int32_t> members_;
  std::unique_ptr<QueryStore> store_;
  MemorySpace space_;
  Rows queries_{};
  Buffer<double> sums_;
  Buffer<RunningScore> running_;
  Buffer<double> scores_;
};

}  // namespace

std::vector<SilhouetteSums> score_as_queries(Dataset& data, const ScoreJob& job,
                                             std::span<const Clustering> clusterings) {
  const std::int64_t scored = job.sample.empty() ? data.rows() : std::ssize(job.sample);
  QueryScorer scorer(data, job, clusterings, scored);
  for (std::int64_t first = 0; first < scored; first += scorer.chunk()) {
    RowList rows(std::min(scorer.chunk(), scored - first));
    for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
      rows[i] = job.sample.empty() ? first + i : job.sample[first + i];
    }
    scorer.score(rows);
  }
  return scorer.totals();
}

}  // namespace warpmeans::core
