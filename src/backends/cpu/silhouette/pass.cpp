// Drives `add_tile` of kernels/cpu/silhouette. The scored rows are taken a query chunk at a time,
// in groups, and measured against all rows a data chunk at a time, in tiles. The workers pack a
// data chunk together and then take a group each, so the input is never copied whole and each sum
// has one writer.
//
// Mirroring uses the symmetry of distances, where all rows are scored in cluster order: a query
// chunk is measured only against the rows from its own first one on, and the later rows inherit
// their sums to it.
#include "backends/cpu/silhouette/pass.hpp"

#include <algorithm>
#include <limits>
#include <type_traits>
#include <vector>

#include "kernels/common/silhouette/score.hpp"
#include "kernels/cpu/silhouette/tile.hpp"

namespace warpmeans::cpu::scoring {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The silhouette's two terms so far, for one group under one labeling.
struct RunningScore {
  /// As float64, so that `close_cluster` is vectorized on every instruction set.
  double cluster[group_rows];
  double own_sum[group_rows];
  double nearest_mean[group_rows];
};

/// Takes a cluster's finished sums out of its slot.
void close_cluster(double* __restrict sums, std::int32_t cluster, std::int32_t size,
                   RunningScore& __restrict running) {
  const double inverse = 1.0 / size;
  for (int lane = 0; lane < group_rows; ++lane) {
    const bool own = running.cluster[lane] == cluster;
    const double sum = sums[lane];
    const double mean = sum * inverse + (own ? infinity : 0.0);
    running.own_sum[lane] += own ? sum : 0.0;
    running.nearest_mean[lane] = std::min(running.nearest_mean[lane], mean);
    sums[lane] = 0;
  }
}

template <class Real>
class ChunkScorer {
 public:
  /// `members` lists the rows of `scored` that count, or is null for the first `count`.
  ChunkScorer(const SilhouettePass& pass, Scaling scaling, const Rows& scored,
              const std::int32_t* members, std::int64_t count, bool mirrors)
      : pass_(pass),
        labels_(pass.labels),
        rows_(pass.labels.places),
        cols_(pass.rows.cols),
        labelings_(std::ssize(labels_.labelings)),
        max_terms_(core::max_tile_terms(labels_.labelings, tile_rows, TileTerm::capacity)),
        scaling_(scaling),
        scored_(scored),
        members_(members),
        count_(count),
        mirrors_(mirrors) {
    if (mirrors_) {
      inherited_ = pass.memory.take<InheritedSums>(rows_);
      std::fill_n(inherited_.data(), rows_, InheritedSums{0, infinity});
    }
    take_scratch();
  }

  /// For scored rows that are the pass's own. Returns how many it has written to `untrusted`.
  std::int64_t score(std::int32_t* untrusted) {
    std::int64_t rejected = 0;
    for (std::int64_t next = 0; next < count_; next = groups_.back().end()) {
      form_query_chunk(next);
      const std::int64_t groups = std::ssize(groups_);
      for_each(groups, 4.0 * group_rows * cols_, [&](std::int64_t group) {
        start_group(group);
        start_running_scores(group);
      });
      meet_rows(mirrors_ ? next : 0);
      for_each(groups, group_rows * labels_.slots, [&](std::int64_t group) { close_group(group); });
      for (std::int64_t group = 0; group < groups; ++group) {
        for (int lane = 0; lane < groups_[group].size; ++lane) {
          if (!record(group, lane)) untrusted[rejected++] = member(groups_[group].first + lane);
        }
      }
    }
    return rejected;
  }

  /// `totals` is slots x scored rows.
  void add_to(std::span<double> totals) {
    for (std::int64_t next = 0; next < count_; next = groups_.back().end()) {
      form_query_chunk(next);
      const std::int64_t groups = std::ssize(groups_);
      for_each(groups, 4.0 * group_rows * cols_, [&](std::int64_t group) { start_group(group); });
      meet_rows(0);
      for_each(groups, group_rows * labels_.slots, [&](std::int64_t group) {
        for (int slot = 0; slot < labels_.slots; ++slot) {
          double* total = &totals[slot * count_ + groups_[group].first];
          const double* sums = slot_sums(group, slot);
          for (int lane = 0; lane < groups_[group].size; ++lane) total[lane] += sums[lane];
        }
      });
    }
  }

 private:
  struct Group {
    std::int64_t first;
    int size;
    [[nodiscard]] std::int64_t end() const { return first + size; }
  };

  void take_scratch() {
    core::Memory& memory = pass_.memory;
    const auto budget =
        static_cast<std::int64_t>(std::min(pass_.scratch_bytes, memory.available()));
    constexpr std::int64_t real = sizeof(Real);
    const std::int64_t tile_bytes =
        tile_rows * (cols_ * real + 1) + sizeof(TileCounts) + max_terms_ * sizeof(TileTerm);
    // A data chunk should stay in L2, and give each worker a tile to pack.
    tiles_ = std::max<std::int64_t>(pass_.threads.size(),
                                    std::min<std::int64_t>(32, (1 << 19) / tile_bytes));
    tiles_ = std::clamp<std::int64_t>(budget / 3 / tile_bytes, 1,
                                      std::min(tiles_, divide_up(rows_, tile_rows)));
    const std::int64_t mirrored = mirrors_ ? tiles_ * tile_rows : 0;
    const std::int64_t group_bytes = group_rows * (cols_ * real + labels_.slots * 8) +
                                     pass_.outputs.size() * sizeof(RunningScore) + mirrored * real;
    // A long query chunk spreads the cost of packing, but pairs within it are not mirrored.
    const std::int64_t wanted = std::max<std::int64_t>(
        4 * pass_.threads.size(),
        mirrors_ ? std::min<std::int64_t>(64, rows_ / 16 / group_rows) : 128);
    chunk_groups_ = std::clamp<std::int64_t>((budget - tiles_ * tile_bytes) / group_bytes, 1,
                                             std::min(wanted, divide_up(count_, group_rows)));
    if (chunk_groups_ > pass_.threads.size() && chunk_groups_ * group_rows < count_)
      chunk_groups_ -= chunk_groups_ % pass_.threads.size();

    tile_values_ = memory.take<Real>(tiles_ * tile_rows * cols_);
    runs_ = memory.take<TileRun>(tiles_ * tile_rows / 2);
    terms_ = memory.take<TileTerm>(tiles_ * max_terms_);
    counts_ = memory.take<TileCounts>(tiles_);
    group_values_ = memory.take<Real>(chunk_groups_ * group_rows * cols_);
    sums_ = memory.take<double>(chunk_groups_ * group_rows * labels_.slots);
    running_scores_ = memory.take<RunningScore>(chunk_groups_ * pass_.outputs.size());
    mirrored_ = memory.take<Real>(chunk_groups_ * mirrored);
  }

  template <class Body>
  void for_each(std::int64_t items, double operations_each, const Body& body) {
    pass_.threads.run(items,
                      pass_.threads.workers_for(static_cast<double>(items) * operations_each),
                      [&body](std::int64_t item, int /*worker*/) { body(item); });
  }

  [[nodiscard]] std::int32_t member(std::int64_t index) const {
    return members_ != nullptr ? members_[index] : static_cast<std::int32_t>(index);
  }

  /// Spare lanes repeat the group's last row.
  [[nodiscard]] std::int64_t index_at(std::int64_t group, int lane) const {
    return groups_[group].first + std::min(lane, groups_[group].size - 1);
  }

  /// For a pass by cluster: the cluster at a place in the order, or the count past the end.
  [[nodiscard]] std::int32_t cluster_at(std::int64_t place) const {
    const NumberedClusters& clusters = labels_.labelings[0];
    return place < rows_ ? clusters.of(labels_.order.data()[place]) : clusters.count;
  }

  [[nodiscard]] std::span<const std::int32_t> tile_at(std::int64_t place) const {
    return {labels_.order.data() + place,
            labels_.order.data() + std::min(rows_, place + tile_rows)};
  }

  double* slot_sums(std::int64_t group, int slot) {
    return sums_.data() + (group * labels_.slots + slot) * group_rows;
  }

  RunningScore& running(std::int64_t group, std::int64_t labeling) {
    return running_scores_.data()[group * labelings_ + labeling];
  }

  void form_query_chunk(std::int64_t next) {
    groups_.clear();
    while (next < count_ && std::ssize(groups_) < chunk_groups_) {
      Group group{next, static_cast<int>(std::min<std::int64_t>(group_rows, count_ - next))};
      // A mirrored sum must belong to one cluster.
      while (mirrors_ && cluster_at(group.end() - 1) != cluster_at(next)) --group.size;
      next = groups_.emplace_back(group).end();
    }
  }

  void start_group(std::int64_t group) {
    std::fill_n(slot_sums(group, 0), labels_.slots * group_rows, 0.0);
    Real* values = group_values_.data() + group * group_rows * cols_;
    for (int lane = 0; lane < group_rows; ++lane) {
      pack_row(scored_, member(index_at(group, lane)), values + group_offset<Real>(lane, 0, cols_),
               group_offset<Real>(0, 1, cols_));
    }
  }

  void start_running_scores(std::int64_t group) {
    for (int lane = 0; lane < group_rows; ++lane) {
      const std::int64_t index = index_at(group, lane);
      for (std::int64_t labeling = 0; labeling < labelings_; ++labeling) {
        RunningScore& start = running(group, labeling);
        start.cluster[lane] = labels_.labelings[labeling].of(member(index));
        start.own_sum[lane] = 0;
        start.nearest_mean[lane] = mirrors_ ? inherited_.data()[index].nearest_mean : infinity;
      }
      if (mirrors_) {
        const int slot = labels_.slot(labels_.labelings[0], cluster_at(groups_[0].first));
        slot_sums(group, slot)[lane] = inherited_.data()[index].open_sum;
      }
    }
  }

  void pack_row(const Rows& rows, std::int64_t row, Real* out, std::int64_t stride) const {
    with_element_type(rows.type, [&, scaling = scaling_, cols = cols_](auto tag) {
      const auto values = rows.template typed<decltype(tag)>(row);
      for (int col = 0; col < cols; ++col) {
        out[col * stride] = static_cast<Real>(scaling.apply(values[col], col));
      }
    });
  }

  void pack_tile(std::int64_t tile, std::span<const std::int32_t> rows) {
    Real* values = tile_values_.data() + tile * tile_rows * cols_;
    const auto size = std::ssize(rows);
    for (std::int64_t i = 0; i < size; ++i) pack_row(pass_.rows, rows[i], values + i * cols_, 1);
    std::fill(values + size * cols_, values + round_up(size, panel_rows) * cols_, Real{0});
    counts_.data()[tile] = labels_.plan_tile(rows, runs_.data() + tile * tile_rows / 2,
                                             terms_.data() + tile * max_terms_);
  }

  /// Measures the query chunk against all rows from `place` in the order on.
  void meet_rows(std::int64_t place) {
    for (; place < rows_; place += tiles_ * tile_rows) {
      meet_data_chunk(place, std::min(tiles_, divide_up(rows_ - place, tile_rows)));
    }
  }

  void meet_data_chunk(std::int64_t first, std::int64_t tiles) {
    const std::int64_t groups = std::ssize(groups_);
    for_each(tiles, tile_rows * (4.0 * cols_ + 32.0 * static_cast<double>(labelings_)),
             [&](std::int64_t tile) { pack_tile(tile, tile_at(first + tile * tile_rows)); });
    const auto pairs = static_cast<double>(tiles * tile_rows * group_rows);
    for_each(groups, pairs * static_cast<double>(cols_ + labelings_ + 4) / 4,
             [&](std::int64_t group) {
               for (std::int64_t tile = 0; tile < tiles; ++tile)
                 meet_tile(group, tile, first + tile * tile_rows);
             });
    if (!mirrors_) return;
    for_each(tiles, 4.0 * static_cast<double>(groups * tile_rows),
             [&](std::int64_t tile) { inherit(tile, first + tile * tile_rows); });
  }

  Real* mirrored(std::int64_t group, std::int64_t tile) {
    return mirrored_.data() + (group * tiles_ + tile) * tile_rows;
  }

  void meet_tile(std::int64_t group, std::int64_t tile, std::int64_t place) {
    const TileCounts counts = counts_.data()[tile];
    const auto size = static_cast<int>(tile_at(place).size());
    const bool later = mirrors_ && place + size > groups_.back().end();
    add_tile(TileJob<Real>{
        .metric = pass_.metric,
        .cols = cols_,
        .group = group_values_.data() + group * group_rows * cols_,
        .tile = tile_values_.data() + tile * tile_rows * cols_,
        .tile_size = size,
        .runs = std::span(runs_.data() + tile * tile_rows / 2, counts.runs),
        .terms = std::span(terms_.data() + tile * max_terms_, counts.terms),
        .sums = slot_sums(group, 0),
        .mirrored = later ? mirrored(group, tile) : nullptr,
        .group_size = groups_[group].size,
    });
    if (labels_.by_cluster) close_clusters(group, 0, cluster_at(place), cluster_at(place + size));
  }

  /// Adds the query chunk's mirrored sums to the rows of a tile that come after the query chunk.
  void inherit(std::int64_t tile, std::int64_t place) {
    const std::int64_t begin = std::max<std::int64_t>(0, groups_.back().end() - place);
    const auto end = std::ssize(tile_at(place));
    InheritedSums* heirs = inherited_.data() + place;
    for (std::int64_t group = 0; group < std::ssize(groups_); ++group) {
      const Real* sums = mirrored(group, tile);
      for (std::int64_t i = begin; i < end; ++i) heirs[i].open_sum += sums[i];
      const std::int32_t cluster = cluster_at(groups_[group].first);
      if (cluster == cluster_at(groups_[group].end())) continue;
      const double inverse = 1.0 / labels_.labelings[0].sizes[cluster];
      for (std::int64_t i = begin; i < end; ++i) {
        heirs[i] = {0, std::min(heirs[i].nearest_mean, heirs[i].open_sum * inverse)};
      }
    }
  }

  void close_clusters(std::int64_t group, std::int64_t labeling, std::int32_t first,
                      std::int32_t end) {
    const NumberedClusters& clusters = labels_.labelings[labeling];
    for (std::int32_t cluster = first; cluster < end; ++cluster) {
      if (clusters.sizes[cluster] == 0) continue;
      close_cluster(slot_sums(group, labels_.slot(clusters, cluster)), cluster,
                    clusters.sizes[cluster], running(group, labeling));
    }
  }

  void close_group(std::int64_t group) {
    if (labels_.by_cluster) return;
    for (std::int64_t labeling = 0; labeling < labelings_; ++labeling) {
      close_clusters(group, labeling, 0, labels_.labelings[labeling].count);
    }
  }

  /// Adds a row's scores to the outputs, unless one of them needs float64.
  bool record(std::int64_t group, int lane) {
    const std::int64_t index = groups_[group].first + lane;
    const auto own_size = [&](std::int64_t labeling) {
      const auto own = static_cast<std::int32_t>(running(group, labeling).cluster[lane]);
      return labels_.labelings[labeling].sizes[own];
    };
    if constexpr (std::is_same_v<Real, float>) {
      const double norm = scaling_.norm(scored_, member(index), pass_.metric);
      for (std::int64_t labeling = 0; labeling < labelings_; ++labeling) {
        const RunningScore& last = running(group, labeling);
        if (!trusted(last.own_sum[lane], own_size(labeling), last.nearest_mean[lane], norm)) {
          return false;
        }
      }
    }
    for (std::int64_t labeling = 0; labeling < labelings_; ++labeling) {
      const RunningScore& last = running(group, labeling);
      const double score =
          silhouette_score(last.own_sum[lane], own_size(labeling), last.nearest_mean[lane]);
      const SilhouetteOutput& output = pass_.outputs[labeling];
      if (output.scores != nullptr) output.scores[member(index)] = score;
      output.sums->sum += score;
      output.sums->sum_of_squares += score * score;
    }
    return true;
  }

  const SilhouettePass& pass_;
  const PassLabels& labels_;
  std::int64_t rows_;
  int cols_;
  std::int64_t labelings_;
  std::int64_t max_terms_;
  Scaling scaling_;
  const Rows& scored_;
  const std::int32_t* members_;
  std::int64_t count_;
  bool mirrors_;
  Buffer<InheritedSums> inherited_;

  // The data chunk.
  std::int64_t tiles_ = 0;
  Buffer<Real> tile_values_;
  Buffer<TileRun> runs_;
  Buffer<TileTerm> terms_;
  Buffer<TileCounts> counts_;

  // The query chunk.
  std::int64_t chunk_groups_ = 0;
  std::vector<Group> groups_;
  Buffer<Real> group_values_;
  Buffer<double> sums_;
  Buffer<RunningScore> running_scores_;
  Buffer<Real> mirrored_;
};

}  // namespace

std::int64_t score_in_float32(const SilhouettePass& pass, Scaling scaling,
                              std::int32_t* untrusted) {
  const bool mirrors = pass.labels.by_cluster &&
                       core::mirroring_pays(pass.rows.count, pass.labels.labelings[0].count,
                                            group_rows, pass.memory);
  const std::int32_t* members = mirrors ? pass.labels.order.data() : nullptr;
  return ChunkScorer<float>(pass, scaling, pass.rows, members, pass.rows.count, mirrors)
      .score(untrusted);
}

void score_in_float64(const SilhouettePass& pass, std::span<const std::int32_t> rows) {
  ChunkScorer<double>(pass, {}, pass.rows, rows.data(), std::ssize(rows), false).score(nullptr);
}

void add_sums(const SilhouettePass& pass, const core::DistanceJob& job, std::span<double> sums) {
  if (job.in_float64) {
    ChunkScorer<double>(pass, job.scaling, job.queries, nullptr, job.queries.count, false)
        .add_to(sums);
  } else {
    ChunkScorer<float>(pass, job.scaling, job.queries, nullptr, job.queries.count, false)
        .add_to(sums);
  }
}

}  // namespace warpmeans::cpu::scoring
