#include "algorithms/refine/ward.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

#include "algorithms/predict/neighbors.hpp"
#include "algorithms/refine/reshape.hpp"
#include "kernels/common/rows.hpp"

namespace warpmeans::core {
namespace {

/// Works in rounds, each of which finds every cluster's nearest neighbor and makes many unions.
class Agglomerator {
 public:
  Agglomerator(Dataset& data, WeightedMeans clusters)
      : data_(data),
        cols_(data.cols()),
        clusters_(std::move(clusters)),
        parents_(clusters_.weights.size()),
        left_(parents_.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
    std::iota(left_.begin(), left_.end(), 0);
  }

  Agglomeration run(std::int32_t k) {
    const std::vector<double> original_weights = clusters_.weights;
    while (std::ssize(left_) > k) unite_cheapest(left_.size() - k);

    const std::vector<std::int32_t> numbers = number_roots(original_weights, k);
    Agglomeration result{Centers(k * cols_), {}, cost_};
    for (const std::int32_t root : left_) {
      std::copy_n(mean(root), cols_, &result.means[numbers[root] * cols_]);
    }
    for (std::int32_t cluster = 0; cluster < std::ssize(parents_); ++cluster) {
      result.owners.push_back(numbers[root_of(cluster)]);
    }
    return result;
  }

 private:
  struct Pair {
    double cost;
    std::int32_t low;
    std::int32_t high;

    auto operator<=>(const Pair&) const = default;
  };

  double* mean(std::int32_t cluster) { return &clusters_.means[cluster * cols_]; }

  [[nodiscard]] std::int32_t root_of(std::int32_t cluster) const {
    while (parents_[cluster] != cluster) cluster = parents_[cluster];
    return cluster;
  }

  Pair priced(std::int32_t a, std::int32_t b) {
    const auto [low, high] = std::minmax(a, b);
    const double factor = ward_factor(clusters_.weights[low], clusters_.weights[high]);
    return {factor * squared_distance(mean(low), mean(high), data_.cols()), low, high};
  }

  /// Each cluster with its nearest neighbor, cheapest first and no pair twice.
  std::vector<Pair> candidate_pairs() {
    Centers means;
    means.reserve(left_.size() * cols_);
    for (const std::int32_t cluster : left_) {
      means.insert(means.end(), mean(cluster), mean(cluster) + cols_);
    }
    std::vector<Pair> pairs;
    for (const Nearest nearest : nearest_others(data_, means)) {
      pairs.push_back(priced(left_[pairs.size()], left_[nearest.label]));
    }
    std::sort(pairs.begin(), pairs.end());
    pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
    return pairs;
  }

  /// Makes up to `most` unions, cheapest first. A pair is priced anew once one side has grown.
  void unite_cheapest(std::size_t most) {
    const std::vector<Pair> pairs = candidate_pairs();
    const auto cost_at = [&](std::size_t i) { return pairs[std::min(i, pairs.size() - 1)].cost; };
    // Clusters that lie together may offer only half as many pairs as they allow unions. Dearer
    // pairs wait for the next round, which finds the rest.
    const double limit = std::min(2 * cost_at((most - 1) / 2), 1.125 * cost_at(most - 1));
    std::priority_queue queue(pairs.begin(), pairs.end(), std::greater{});
    while (most > 0 && !queue.empty() && queue.top().cost <= limit) {
      const Pair listed = queue.top();
      queue.pop();
      const Pair pair = priced(root_of(listed.low), root_of(listed.high));
      if (pair.low == pair.high) continue;
      if (pair.cost > listed.cost) {
        queue.push(pair);
      } else {
        unite(pair);
        --most;
      }
    }
    std::erase_if(left_, [&](std::int32_t cluster) { return parents_[cluster] != cluster; });
  }

  void unite(const Pair& pair) {
    std::vector<double>& weights = clusters_.weights;
    const bool low_stays = weights[pair.low] >= weights[pair.high];
    const std::int32_t staying = low_stays ? pair.low : pair.high;
    const std::int32_t leaving = low_stays ? pair.high : pair.low;
    if (weights[leaving] > 0) {
      unite_means(mean(staying), weights[staying], mean(leaving), weights[leaving], data_.cols());
    }
    weights[staying] += weights[leaving];
    parents_[leaving] = staying;
    cost_ += pair.cost;
  }

  std::vector<std::int32_t> number_roots(const std::vector<double>& weights, std::int32_t k) const {
    std::vector<std::int32_t> numbers(parents_.size(), -1);
    for (std::int32_t cluster = 0; cluster < k; ++cluster) {
      std::int32_t& number = numbers[root_of(cluster)];
      if (number < 0 || weights[cluster] > weights[number]) number = cluster;
    }
    std::vector<std::int32_t> spare;
    for (std::int32_t cluster = k - 1; cluster >= 0; --cluster) {
      if (numbers[root_of(cluster)] != cluster) spare.push_back(cluster);
    }
    for (const std::int32_t root : left_) {
      if (numbers[root] >= 0) continue;
      numbers[root] = spare.back();
      spare.pop_back();
    }
    return numbers;
  }

  Dataset& data_;
  std::size_t cols_;
  WeightedMeans clusters_;
  /// The cluster that each has joined, or itself.
  std::vector<std::int32_t> parents_;
  std::vector<std::int32_t> left_;
  double cost_ = 0;
};

}  // namespace

void unite_means(double* mean, double kept, const double* other, double added, int cols) {
  // Stepping from the heavier side keeps its digits, however far off the lighter one lies.
  const double* from = kept >= added ? mean : other;
  const double* to = kept >= added ? other : mean;
  const double step = std::min(kept, added) / (kept + added);
  for (int col = 0; col < cols; ++col) {
    // A mean of the largest values allowed can be rounded past them.
    const double value = from[col] + step * (to[col] - from[col]);
    mean[col] = std::clamp(value, -max_magnitude, max_magnitude);
  }
}

void withdraw_from_mean(const Dataset& data, double* mean, double rest, const double* other,
                        double removed) {
  for (int col = 0; col < data.cols(); ++col) {
    mean[col] = straddle(data, mean[col], (other[col] - mean[col]) * (removed / rest)).first;
  }
}

Agglomeration agglomerate(Dataset& data, WeightedMeans clusters, std::int32_t k) {
  return Agglomerator(data, std::move(clusters)).run(k);
}

}  // namespace warpmeans::core
