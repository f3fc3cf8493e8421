#include "algorithms/scores/scores.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/common/distance.hpp"
#include "runtime/checks.hpp"
#include "warpmeans/error.hpp"
#include "warpmeans/scores.hpp"

namespace warpmeans {
namespace core {
namespace {

/// A cluster that has rows.
struct Cluster {
  const double* mean;
  double weight;
  /// The mean distance of its rows from `mean`.
  double spread;
};

double between_squares(const std::vector<Cluster>& clusters, int cols) {
  // A running mean stays among the values, so a large offset costs it no digits.
  std::vector<double> middle(cols);
  double weight = 0;
  for (const Cluster& cluster : clusters) {
    weight += cluster.weight;
    for (int col = 0; col < cols; ++col) {
      middle[col] += cluster.weight / weight * (cluster.mean[col] - middle[col]);
    }
  }
  ExactSum sum;
  for (const Cluster& cluster : clusters) {
    sum.add(cluster.weight * squared_distance(cluster.mean, middle, cols));
  }
  return sum.value();
}

double mean_worst_overlap(const std::vector<Cluster>& clusters, int cols, Monitor& monitor) {
  std::vector<double> worst(clusters.size());
  for (std::size_t a = 0; a < clusters.size(); ++a) {
    monitor.poll();
    for (std::size_t b = 0; b < a; ++b) {
      const double gap = std::sqrt(squared_distance(clusters[a].mean, clusters[b].mean, cols));
      const double overlap = gap > 0 ? (clusters[a].spread + clusters[b].spread) / gap : 0;
      worst[a] = std::max(worst[a], overlap);
      worst[b] = std::max(worst[b], overlap);
    }
  }
  double sum = 0;
  for (const double overlap : worst) sum += overlap;
  return sum / static_cast<double>(worst.size());
}

Scores score_given(const AnyMatrix& points, MatrixView<std::int32_t> labels,
                   const ScoreOptions& options, const Device& device) {
  check_clustering_metric(options.metric);
  check_beside("labels", labels.rows, labels.space, points);
  if (labels.cols != 1 || (labels.data == nullptr && labels.rows > 0)) {
    throw InvalidArgument("labels", "must be one column");
  }
  // Opening the points waits for the stream, and so for whatever wrote the labels.
  Dataset data(points, options, device, {.visits = 2});
  Clustering labeling({labels.data, labels.strides.row, labels.space});
  const std::vector<LabelCount> counts = count_clusters(data, {&labeling, 1}).front();
  const auto k = static_cast<std::int32_t>(counts.size());
  check_cluster_count(k, data.rows());
  Buffer<std::byte> numbers;
  if (labels.strides.row != 1 || counts.front().label != 0 || counts.back().label != k - 1) {
    numbers = renumber(data, labeling, counts);
  }
  Scores scores = score_labelings(data, {&labeling, 1}, {&k, 1}).front();
  check_inertia(scores.within + scores.between);
  return scores;
}

Scores score(Dataset& data, const Centers& means, std::vector<Scatter> about_means) {
  constexpr double undefined = std::numeric_limits<double>::quiet_NaN();
  Scores scores{std::move(about_means), 0, 0, undefined, undefined};
  std::vector<Cluster> clusters;
  ExactSum within;
  for (std::int64_t label = 0; label < std::ssize(scores.clusters); ++label) {
    const Scatter& scatter = scores.clusters[label];
    if (scatter.rows == 0) continue;
    clusters.push_back(
        {&means[label * data.cols()], scatter.weight, scatter.distances / scatter.weight});
    within.add(scatter.squares);
  }
  scores.within = within.value();
  scores.between = between_squares(clusters, data.cols());

  const std::int64_t count = std::ssize(clusters);
  if (count < 2 || count >= data.rows()) return scores;
  const double freedom = static_cast<double>(data.rows() - count) / static_cast<double>(count - 1);
  scores.calinski_harabasz = scores.within > 0 ? scores.between / scores.within * freedom : 1;
  scores.davies_bouldin = mean_worst_overlap(clusters, data.cols(), data.monitor());
  return scores;
}

}  // namespace

std::vector<Scores> score_labelings(Dataset& data, std::span<const Clustering> labelings,
                                    std::span<const std::int32_t> ks) {
  const std::vector<Centers> means = cluster_means(data, labelings, ks);
  std::vector<Scores> scores;
  for (std::vector<Scatter>& clusters : scatter(data, labelings, means)) {
    scores.push_back(score(data, means[scores.size()], std::move(clusters)));
  }
  return scores;
}

}  // namespace core

double calinski_harabasz(const AnyMatrix& points, MatrixView<std::int32_t> labels,
                         const ScoreOptions& options, const Device& device) {
  return core::together(
      device, [&] { return core::score_given(points, labels, options, device).calinski_harabasz; });
}

double davies_bouldin(const AnyMatrix& points, MatrixView<std::int32_t> labels,
                      const ScoreOptions& options, const Device& device) {
  return core::together(
      device, [&] { return core::score_given(points, labels, options, device).davies_bouldin; });
}

}  // namespace warpmeans
