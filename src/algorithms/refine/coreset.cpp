#include "algorithms/refine/coreset.hpp"

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include "algorithms/predict/neighbors.hpp"
#include "algorithms/refine/far_rows.hpp"
#include "algorithms/seeding/seeding.hpp"
#include "backends/host/top_rows.hpp"
#include "kernels/common/random.hpp"

namespace warpmeans::core {
namespace {

/// A cluster is small if a draw by weight, of at least 64 rows a cluster, expects fewer of its
/// rows.
constexpr double least_hits = 8;

/// About as many rows as are kept of a small cluster.
constexpr double rows_of_small_cluster = 32;

/// The draw by inertia expects at most count / inertia_factor rows, besides those of small
/// clusters. So it gives a row the better chance from this many times the mean squared distance on.
constexpr double inertia_factor = 4;

/// The rows that a coreset draws by their share of the inertia.
class FarStratum {
 public:
  FarStratum(Dataset& data, const Solution& rough, std::int64_t count)
      : data_(data),
        rough_(rough),
        count_(count),
        certain_(inertia_factor * (rough.inertia / static_cast<double>(count))),
        radius_(inertia_factor * (rough.inertia / total_weight(rough.clusters))) {
    set_small_clusters_aside(rough);
    worth_a_pass_ = small_rows_ > 0 || may_have_far_rows(rough.clusters);
  }

  struct Drawn {
    std::int64_t row;
    /// The weight that it stands for.
    double weight;
    bool certain;
  };

  /// Ascending.
  std::vector<Drawn> draw(std::uint64_t key) {
    if (!worth_a_pass_) return {};
    const RowList rows = draw_pool(random_bits(key, 0));
    const std::vector<Nearest> anchors = nearest(rows, anchors_);
    const std::vector<Nearest> owners = small_rows_ > 0 ? nearest(rows, rough_.centers) : anchors;
    const std::vector<double> weights = read_weights(data_, rows);
    std::vector<Drawn> drawn;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (anchors[i].distance <= radius_) continue;
      // The chance was weight * distance / certain_, or 1.
      const double pooled = std::max(weights[i], certain_ / anchors[i].distance);
      const double thinned = small_rows_ > 0 ? std::max(pooled, stride(owners[i])) : pooled;
      if (random_uniform(random_bits(key, 1), rows[i]) > pooled / thinned) continue;
      drawn.push_back({rows[i], thinned, thinned == weights[i]});
    }
    return drawn;
  }

  /// For each of some ascending rows, whether it belongs to the stratum.
  std::vector<bool> holds(const RowList& rows) {
    std::vector<bool> far;
    for (const Nearest anchor : nearest(rows, anchors_)) far.push_back(anchor.distance > radius_);
    return far;
  }

 private:
  /// Those of fewest rows come first, since a draw by weight is likeliest to miss them.
  void set_small_clusters_aside(const Solution& rough) {
    const double hit = total_weight(rough.clusters) / static_cast<double>(std::max<std::int64_t>(
                                                          count_, 64 * std::int64_t{rough.k()}));
    TopRows fewest(rough.k());
    for (std::int32_t cluster = 0; cluster < rough.k(); ++cluster) {
      fewest.offer(cluster, -static_cast<double>(rough.clusters[cluster].rows));
    }
    for (const std::int64_t cluster : fewest.rows()) {
      const Scatter& own = rough.clusters[cluster];
      if (own.weight < least_hits * hit && small_rows_ + own.rows <= data_.rows() / 16) {
        small_rows_ += own.rows;
        continue;
      }
      const auto center = rough.centers.begin() + cluster * data_.cols();
      anchors_.insert(anchors_.end(), center, center + data_.cols());
    }
  }

  /// This is the draw of a k-means++ round, with the anchors as the seeds so far.
  RowList draw_pool(std::uint64_t key) {
    Batch batch(data_, anchors_);
    batch.finish();
    const std::int64_t capacity =
        std::min({data_.rows(), count_ / 2 + small_rows_ + 64, max_block_rows});
    return batch.draw_pool(0, {.pool_key = key,
                               .candidate_key = 0,
                               .potential = 1,
                               .certain = certain_,
                               .capacity = static_cast<std::int32_t>(capacity),
                               .trials = 1,
                               .min_points = 0,
                               .max_steps = 1});
  }

  /// The weight that a row may stand for. Of very many rows, even a small cluster has too many.
  [[nodiscard]] double stride(Nearest owner) const {
    const double share = rough_.clusters[owner.label].weight / rows_of_small_cluster;
    return share * owner.distance > certain_ ? certain_ / owner.distance : share;
  }

  std::vector<Nearest> nearest(std::span<const std::int64_t> rows, const Centers& centers) {
    // `read_rows` returns a copy that the memory limit does not see, so keep it small.
    const std::size_t block = std::max<std::size_t>(1 << 16, centers.size()) / data_.cols();
    std::vector<Nearest> found;
    for (std::size_t first = 0; first < rows.size(); first += block) {
      const Centers values =
          read_rows(data_, rows.subspan(first, std::min(block, rows.size() - first)));
      std::ranges::copy(nearest_centers(data_, values, centers), std::back_inserter(found));
    }
    return found;
  }

  Dataset& data_;
  const Solution& rough_;
  std::int64_t count_;
  /// A row that holds this much inertia is always drawn.
  double certain_;
  /// The squared distance from the anchors at which the stratum begins.
  double radius_;
  /// The centers of the clusters that are not small.
  Centers anchors_;
  std::int64_t small_rows_ = 0;
  bool worth_a_pass_ = false;
};

}  // namespace

Sample draw_coreset(Dataset& data, const Solution& rough, std::uint64_t key, std::int64_t count) {
  Sample plain = draw_sample(data, key, count);
  if (count >= data.rows()) return plain;
  FarStratum stratum(data, rough, count);
  const std::vector<FarStratum::Drawn> far = stratum.draw(derive_key(key, Purpose::pool));
  if (far.empty()) return plain;

  std::vector<std::pair<std::int64_t, double>> entries;
  entries.reserve(far.size() + count);
  for (const FarStratum::Drawn& drawn : far) entries.emplace_back(drawn.row, drawn.weight);
  plain.weights.resize(count, static_cast<double>(data.rows()) / static_cast<double>(count));
  const std::vector<bool> taken = stratum.holds(plain.rows);
  for (std::int64_t i = 0; i < count; ++i) {
    if (!taken[i]) entries.emplace_back(plain.rows[i], plain.weights[i]);
  }
  std::ranges::sort(entries);
  Sample coreset;
  for (const auto& [row, weight] : entries) {
    coreset.rows.push_back(row);
    coreset.weights.push_back(weight);
  }
  return coreset;
}

RowList certain_rows(Dataset& data, const Solution& rough, std::int64_t count) {
  RowList rows;
  for (const FarStratum::Drawn& drawn : FarStratum(data, rough, count).draw(0)) {
    if (drawn.certain) rows.push_back(drawn.row);
  }
  return rows;
}

}  // namespace warpmeans::core
