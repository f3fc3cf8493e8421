#include "algorithms/refine/reshape.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

#include "algorithms/refine/ward.hpp"
#include "backends/host/top_rows.hpp"
#include "kernels/common/distance.hpp"
#include "kernels/common/random.hpp"
#include "kernels/common/rows.hpp"

namespace warpmeans::core {
namespace {

/// Replaces a center by two on either side of it. Their direction is random: the Lloyd iterations
/// that follow turn it toward the cluster's widest axis, as a power iteration would.
Centers split(const Dataset& data, const Solution& from, std::int32_t count, std::uint64_t key) {
  TopRows worst(count);
  for (std::int32_t cluster = 0; cluster < from.k(); ++cluster) {
    worst.offer(cluster, from.clusters[cluster].squares * (1 + random_uniform(key, cluster)));
  }
  const int cols = data.cols();
  Centers centers = from.centers;
  for (const std::int64_t cluster : worst.rows()) {
    const Scatter& scatter = from.clusters[cluster];
    const double spread = scatter.rows > 0 ? scatter.distances / scatter.weight : 0;
    for (int col = 0; col < cols; ++col) {
      const double share = random_uniform(random_bits(key, cluster), col) - 0.5;
      const double step = share * spread / std::sqrt(cols);
      const auto [low, high] = straddle(data, centers[cluster * cols + col], step);
      centers[cluster * cols + col] = low;
      centers.push_back(high);
    }
  }
  return centers;
}

/// Centers that are being merged. One that is gone has a negative weight.
class Merger {
 public:
  Merger(Dataset& data, const Solution& from, std::uint64_t key)
      : monitor_(data.monitor()),
        centers_(from.centers),
        cols_(data.cols()),
        key_(key),
        steadiness_(std::min(1.0, 0.005 * from.k() * from.k())) {
    // Two centers that share one group of rows each have little inertia. Only the clusters with
    // least look for a partner, which keeps the work linear in k.
    TopRows least(4 * longest_reshape);
    for (std::int32_t cluster = 0; cluster < from.k(); ++cluster) {
      weights_.push_back(from.clusters[cluster].weight);
      least.offer(cluster, -from.clusters[cluster].squares);
    }
    for (const std::int64_t cluster : least.rows()) pairs_.push_back(cheapest_pair(cluster));
  }

  void merge_cheapest() {
    const Pair best = *std::min_element(pairs_.begin(), pairs_.end());
    const double total = weights_[best.leaving] + weights_[best.staying];
    const double share = total > 0 ? weights_[best.leaving] / total : 0;
    for (int col = 0; col < cols_; ++col) {
      center(best.staying)[col] += share * (center(best.leaving)[col] - center(best.staying)[col]);
    }
    weights_[best.staying] = total;
    weights_[best.leaving] = -1;
    std::erase_if(pairs_, [&](const Pair& pair) { return pair.leaving == best.leaving; });
    for (Pair& pair : pairs_) {
      if (pair.leaving == best.staying || pair.staying == best.staying ||
          pair.staying == best.leaving) {
        pair = cheapest_pair(pair.leaving);
      }
    }
  }

  Centers remaining() {
    Centers result;
    for (std::int64_t cluster = 0; cluster < std::ssize(weights_); ++cluster) {
      if (weights_[cluster] >= 0) result.insert(result.end(), center(cluster), center(cluster + 1));
    }
    return result;
  }

 private:
  struct Pair {
    double cost;
    std::int64_t leaving;
    std::int64_t staying;

    auto operator<=>(const Pair&) const = default;
  };

  double* center(std::int64_t cluster) { return centers_.data() + cluster * cols_; }

  /// A random factor lets repeated tries take different pairs.
  Pair cheapest_pair(std::int64_t cluster) {
    monitor_.poll();
    Pair best{0, cluster, -1};
    const double weight = weights_[cluster];
    for (std::int64_t other = 0; other < std::ssize(weights_); ++other) {
      if (other == cluster || weights_[other] < 0) continue;
      const double mass = ward_factor(weight, weights_[other]);
      const double factor = steadiness_ + random_uniform(key_, cluster * other + cluster + other);
      const double cost = mass * factor * squared_distance(center(cluster), center(other), cols_);
      if (best.staying < 0 || cost < best.cost) best = {cost, cluster, other};
    }
    return best;
  }

  Monitor& monitor_;
  Centers centers_;
  int cols_;
  std::uint64_t key_;
  /// Few centers have few pairs to choose from, so chance must weigh more to vary the result.
  double steadiness_;
  std::vector<double> weights_;
  std::vector<Pair> pairs_;
};

}  // namespace

std::pair<double, double> straddle(const Dataset& data, double middle, double step) {
  const double largest = data.points().type == ElementType::float64
                             ? max_magnitude
                             : std::numeric_limits<float>::max();
  return {std::clamp(middle - step, -largest, largest),
          std::clamp(middle + step, -largest, largest)};
}

Centers reshape(Dataset& data, const Solution& from, std::int32_t k, std::uint64_t key) {
  if (k >= from.k()) return data.as_start(split(data, from, k - from.k(), key));
  Merger merger(data, from, key);
  for (std::int32_t left = from.k(); left > k; --left) merger.merge_cheapest();
  return data.as_start(merger.remaining());
}

void number_canonically(Solution& solution) {
  const std::size_t cols = solution.centers.size() / solution.k();
  const auto center = [&](std::size_t cluster) {
    return std::span(solution.centers).subspan(cluster * cols, cols);
  };
  std::vector<std::size_t> order(solution.k());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    const double lead = solution.clusters[a].weight - solution.clusters[b].weight;
    return lead != 0 ? lead > 0 : std::ranges::lexicographical_compare(center(a), center(b));
  });
  Solution numbered{{}, solution.inertia, solution.status, {}};
  for (const std::size_t cluster : order) {
    numbered.centers.insert(numbered.centers.end(), center(cluster).begin(), center(cluster).end());
    numbered.clusters.push_back(solution.clusters[cluster]);
  }
  solution = std::move(numbered);
}

}  // namespace warpmeans::core
