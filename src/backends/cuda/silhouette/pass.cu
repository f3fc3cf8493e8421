// Cuts a silhouette pass into query chunks and data chunks that fit the scratch memory, and
// launches the kernels of kernels/cuda/silhouette for each pair of chunks.
#include <algorithm>
#include <type_traits>
#include <vector>

#include "backends/cuda/platform/launch.cuh"
#include "backends/cuda/silhouette/pass.cuh"
#include "backends/scorer.hpp"
#include "kernels/cuda/silhouette/pack.cuh"
#include "kernels/cuda/silhouette/scores.cuh"
#include "kernels/cuda/silhouette/tile.cuh"

namespace warpmeans::cuda::scoring {
namespace {

/// Queues the kernels that score some members of the sample. When mirroring, the members are all
/// rows in the order of the pass, and a query chunk meets only the rows from its own first one on.
template <class Real>
class Scorer {
 public:
  Scorer(const SilhouettePass& pass, Scaling scaling, const std::int32_t* members,
         std::int64_t count, bool mirrors)
      : pass_(pass), context_(pass.context), labels_(pass.labels), mirrors_(mirrors) {
    inherited_ = context_.memory.take<InheritedSums>(mirrors ? count : 0);
    view_ = {.rows = context_.rows,
             .scored = pass.scored,
             .metric = context_.metric,
             .scaling = scaling,
             .padded_cols = round_up(context_.rows.cols, col_multiple),
             .order = labels_.order.data(),
             .labelings = labels_.labelings_on_card.data(),
             .labeling_count = static_cast<int>(labels_.labelings.size()),
             .slots = labels_.slots,
             .sample = pass.sample,
             .members = members,
             .inherited = inherited_.data()};
    form_groups(count);
    take_scratch();
  }

  void score(Untrusted untrusted) {
    for (std::int64_t first = 0; first < std::ssize(groups_); first += chunk_groups_) {
      const QueryChunk<Real> queries = run_query_chunk(first);
      if (!labels_.by_cluster()) close(queries, 0, labels_.slots);
      launch(context_, record<Real>, queries.group_count, group_size, 0, view_, queries,
             pass_.outputs, untrusted);
    }
  }

  /// For queries. `totals` is slots x queries.
  void add_to(double* totals) {
    for (std::int64_t first = 0; first < std::ssize(groups_); first += chunk_groups_) {
      const QueryChunk<Real> queries = run_query_chunk(first);
      launch(context_, add_to_totals<Real>, dim3(queries.group_count, labels_.slots), group_size, 0,
             view_, queries, totals);
    }
  }

 private:
  static constexpr int group_size = group_rows<Real>;

  /// Packs the query chunk that starts at group `first`, and measures it against each data chunk.
  QueryChunk<Real> run_query_chunk(std::int64_t first) {
    const auto count = static_cast<int>(std::min(chunk_groups_, std::ssize(groups_) - first));
    const Group last = groups_[first + count - 1];
    const QueryChunk<Real> queries{
        groups_on_card_.data() + first, count,        last.first + last.size,
        group_values_.data(),           sums_.data(), running_scores_.data()};
    launch(context_, start_queries<Real>, dim3(count, column_splits()), group_size, 0, view_,
           queries);
    for (std::int32_t place = mirrors_ ? groups_[first].first : 0; place < labels_.places;) {
      place = meet_data_chunk(queries, place);
    }
    return queries;
  }

  void form_groups(std::int64_t count) {
    const auto add = [this](std::int64_t first, std::int64_t end) {
      for (std::int64_t next = first; next < end; next += group_size) {
        groups_.push_back(
            {static_cast<std::int32_t>(next),
             static_cast<std::int32_t>(std::min<std::int64_t>(group_size, end - next)), 0});
      }
      groups_.back().closes = static_cast<std::int32_t>(end - first);
    };
    if (mirrors_) {
      // A mirrored sum must belong to one cluster.
      for (std::size_t i = 1; i < labels_.starts.size(); ++i)
        add(labels_.starts[i - 1], labels_.starts[i]);
    } else {
      add(0, count);
    }
    groups_on_card_ = context_.upload(groups_);
  }

  /// Instructions, where float64 counts as on the cards that are slowest at it.
  [[nodiscard]] std::int64_t tile_work() const {
    const std::int64_t per_pair =
        2 * std::int64_t{view_.padded_cols} + 4 * view_.labeling_count + 12;
    return per_pair * group_size * tile_rows * (std::is_same_v<Real, float> ? 1 : 32);
  }

  /// About 20 ms at 64 instructions a cycle and multiprocessor, which every card reaches.
  [[nodiscard]] std::int64_t work_between_checkpoints() const {
    return context_.card.multiprocessors * std::int64_t{1'600'000'000};
  }

  [[nodiscard]] unsigned column_splits() const {
    return static_cast<unsigned>(
        std::min<std::int64_t>(divide_up(view_.padded_cols, chunk_cols), 256));
  }

  void take_scratch() {
    core::Memory& memory = context_.memory;
    const auto budget =
        static_cast<std::int64_t>(std::min(pass_.scratch_bytes, memory.available()));
    constexpr std::int64_t real = sizeof(Real);
    const std::int64_t cols = view_.padded_cols;
    const std::int64_t rows = labels_.places;
    const int running_scores = pass_.outputs != nullptr ? view_.labeling_count : 0;
    const std::int64_t sum_bytes = std::int64_t{group_size} * view_.slots * sizeof(double);
    const std::int64_t group_bytes =
        sum_bytes + group_size * (cols * real + running_scores * sizeof(RunningScore));
    // A long query chunk spreads the cost of packing. But its sums should stay in L2, and pairs
    // within it are not mirrored.
    const std::int64_t wanted =
        std::min({mirrors_ ? rows / 16 / group_size : 128, std::int64_t{128},
                  (16 << 20) / sum_bytes, budget / 2 / group_bytes});
    const auto groups = std::ssize(groups_);
    chunk_groups_ = divide_up(groups, divide_up(groups, std::max<std::int64_t>(wanted, 1)));

    const int max_terms = core::max_tile_terms(labels_.labelings, tile_rows, term_runs);
    const std::int64_t mirrored = mirrors_ ? chunk_groups_ * tile_rows : 0;
    const std::int64_t tile_bytes = (tile_rows * cols + mirrored) * real + sizeof(TilePlan) +
                                    max_terms * (sizeof(TermHeader) + sizeof(uint4));
    const std::int64_t tiles = std::min({(budget - chunk_groups_ * group_bytes) / tile_bytes,
                                         work_between_checkpoints() / (chunk_groups_ * tile_work()),
                                         divide_up(rows, tile_rows)});
    tiles_ = std::clamp<std::int64_t>(tiles, 1, 65535);  // a grid's limit along y

    group_values_ = memory.take<Real>(chunk_groups_ * group_size * cols);
    sums_ = context_.zeros<double>(chunk_groups_ * group_size * view_.slots);
    running_scores_ = memory.take<RunningScore>(chunk_groups_ * group_size * running_scores);
    tile_values_ = memory.take<Real>(tiles_ * tile_rows * cols);
    plans_ = memory.take<TilePlan>(tiles_);
    headers_ = memory.take<TermHeader>(tiles_ * max_terms);
    runs_ = memory.take<uint4>(tiles_ * max_terms);
    mirrored_ = memory.take<Real>(tiles_ * mirrored);
    data_ = {0,
             0,
             tile_values_.data(),
             plans_.data(),
             headers_.data(),
             runs_.data(),
             max_terms,
             mirrored_.data()};
  }

  /// For a pass by cluster: the cluster at a place in the order, or the count past the end.
  [[nodiscard]] std::int32_t cluster_at(std::int64_t place) const {
    const auto& starts = labels_.starts;
    return static_cast<std::int32_t>(std::upper_bound(starts.begin(), starts.end(), place) -
                                     starts.begin() - 1);
  }

  /// Measures `queries` against the data chunk that starts at `first`, and returns where it ends.
  std::int32_t meet_data_chunk(const QueryChunk<Real>& queries, std::int32_t first) {
    auto end = static_cast<std::int32_t>(std::min(labels_.places, first + tiles_ * tile_rows));
    if (labels_.by_cluster() && cluster_at(end) - cluster_at(first) >= view_.slots) {
      end = labels_.starts[cluster_at(first) + view_.slots];
    }
    const auto tiles = static_cast<unsigned>(divide_up(end - first, tile_rows));

    // Pack the data chunk, unless the last query chunk left it in place.
    if (first != data_.first || end - first != data_.size) {
      data_.first = first;
      data_.size = end - first;
      launch(context_, pack_tiles<Real>, dim3(tiles, column_splits()), tile_rows, 0, view_, data_);
      launch(context_, plan_tiles<Real>, tiles, tile_rows, 0, view_, data_);
    }

    // Wait for the card now and then, so that the caller can cancel.
    const std::int64_t work = tile_work() * queries.group_count * tiles;
    if (queued_work_ + work > work_between_checkpoints() || queued_chunks_ == 256) {
      context_.checkpoint();
      queued_work_ = queued_chunks_ = 0;
    }
    queued_work_ += work;
    ++queued_chunks_;
    launch(context_,
           view_.metric == Metric::manhattan ? add_tile<true, Real> : add_tile<false, Real>,
           dim3(queries.group_count, tiles), tile_threads, sizeof(TileMemory<Real>), view_, queries,
           data_);
    // Only the float32 pass mirrors.
    if constexpr (std::is_same_v<Real, float>) {
      if (mirrors_ && end > queries.end) {
        launch(context_, inherit<Real>, tiles, tile_rows, 0, view_, queries, data_);
      }
    }
    if (labels_.by_cluster()) close(queries, cluster_at(first), cluster_at(end));
    return end;
  }

  void close(const QueryChunk<Real>& queries, std::int32_t first, std::int32_t end) {
    if (first == end) return;
    const auto shares =
        static_cast<unsigned>(divide_up(end - first, 16 * std::int64_t{view_.labeling_count}));
    launch(context_, close_clusters<Real>, dim3(queries.group_count, view_.labeling_count, shares),
           group_size, 0, view_, queries, first, end);
  }

  const SilhouettePass& pass_;
  const Context& context_;
  const PassLabels& labels_;
  bool mirrors_;
  PassView view_{};
  Buffer<InheritedSums> inherited_;
  std::vector<Group> groups_;
  Buffer<Group> groups_on_card_;
  std::int64_t queued_work_ = 0;
  std::int64_t queued_chunks_ = 0;

  // The query chunk.
  std::int64_t chunk_groups_ = 0;
  Buffer<Real> group_values_;
  Buffer<double> sums_;
  Buffer<RunningScore> running_scores_;

  // The data chunk.
  std::int64_t tiles_ = 0;
  DataChunk<Real> data_{};
  Buffer<Real> tile_values_;
  Buffer<TilePlan> plans_;
  Buffer<TermHeader> headers_;
  Buffer<uint4> runs_;
  Buffer<Real> mirrored_;
};

}  // namespace

void score(const SilhouettePass& pass, Scaling scaling, std::int64_t scored) {
  const Context& context = pass.context;
  auto members = context.memory.take<std::int32_t>(scored);
  auto count = context.zeros<int>(1);
  const bool mirrors = pass.sample == nullptr && pass.labels.by_cluster() &&
                       core::mirroring_pays(scored, std::ssize(pass.labels.starts) - 1,
                                            group_rows<float>, context.memory);
  Scorer<float>(pass, scaling, mirrors ? pass.labels.order.data() : nullptr, scored, mirrors)
      .score({members.data(), count.data()});
  const int left = context.download(count.data(), 1)[0];
  if (left > 0) Scorer<double>(pass, {}, members.data(), left, false).score({});
}

void add_sums(const SilhouettePass& pass, Scaling scaling, bool in_float64, double* totals) {
  if (in_float64) {
    Scorer<double>(pass, scaling, nullptr, pass.scored.count, false).add_to(totals);
  } else {
    Scorer<float>(pass, scaling, nullptr, pass.scored.count, false).add_to(totals);
  }
}

}  // namespace warpmeans::cuda::scoring
