#include "algorithms/select_k/density_sample.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "algorithms/refine/coreset.hpp"
#include "kernels/common/random.hpp"

namespace warpmeans::core {
namespace {

/// The distinct values of one column.
class Levels {
 public:
  /// From at most 256 rows of the row-major `values`.
  Levels(std::span<const double> values, int cols, int col)
      : levels_(std::min<std::size_t>(values.size() / cols, 256)) {
    const std::size_t count = levels_.size();
    for (std::size_t i = 0; i < count; ++i) {
      levels_[i] = values[i * (values.size() / cols) / count * cols + col];
    }
    std::ranges::sort(levels_);
    levels_.erase(std::unique(levels_.begin(), levels_.end()), levels_.end());
    coarse_ = levels_.size() > 1 && 2 * levels_.size() <= count;
  }

  /// Whether values repeat, as counts, ratings and rounded values do.
  [[nodiscard]] bool is_coarse() const { return coarse_; }

  /// The points of a grid that covers the range in the smallest step.
  [[nodiscard]] double grid_points() const {
    const double range = levels_.back() - levels_.front();
    double steps = 0;
    for (std::ptrdiff_t i = 1; i < std::ssize(levels_); ++i)
      steps = std::max(steps, range / gap(i));
    return steps + 1;
  }

  /// Moves a value of a coarse column up to halfway to a neighbor, by `uniform` from 0 to 1.
  [[nodiscard]] double dither(double value, double uniform) const {
    const auto found = std::ranges::lower_bound(levels_, value);
    if (found == levels_.end() || *found != value) return value;
    const std::ptrdiff_t i = found - levels_.begin();
    return value + (uniform * (step(i) + step(i + 1)) - step(i)) / 2;
  }

 private:
  /// Below level i. The gaps at the ends repeat beyond them.
  [[nodiscard]] double gap(std::ptrdiff_t i) const {
    i = std::clamp<std::ptrdiff_t>(i, 1, std::ssize(levels_) - 1);
    return levels_[i] - levels_[i - 1];
  }

  /// Steps may change gradually, as in the logarithm of a count. A sudden gap is a real one.
  [[nodiscard]] double step(std::ptrdiff_t i) const {
    i = std::clamp<std::ptrdiff_t>(i, 1, std::ssize(levels_) - 1);
    return std::min({gap(i), 2.5 * gap(i - 1), 2.5 * gap(i + 1)});
  }

  std::vector<double> levels_;
  bool coarse_;
};

/// How often each distinct row occurs, ascending.
std::vector<double> multiplicities(const DensitySample& sample) {
  std::map<std::uint64_t, double> by_hash;
  for (std::size_t i = 0; i < sample.rows(); ++i) {
    std::uint64_t hash = 0;
    for (const double value : std::span(sample.row(i), sample.cols)) {
      hash = random_bits(hash, cast_bits<std::uint64_t>(value));
    }
    ++by_hash[hash];
  }
  std::vector<double> counts;
  counts.reserve(by_hash.size());
  for (const auto& [hash, count] : by_hash) counts.push_back(count);
  std::ranges::sort(counts);
  return counts;
}

/// One row that is far commoner than the rest, such as all zeros, is a group and not a set of
/// copies.
double usual_multiplicity(const std::vector<double>& counts) {
  double sum = 0;
  for (const double count : counts) sum += std::min(count, 4 * counts[counts.size() / 2]);
  return sum / static_cast<double>(counts.size());
}

/// Of the smallest grid that holds the centers.
double grid_points(const Solution& model, int cols) {
  double points = 1;
  for (int col = 0; col < cols; ++col) points *= Levels(model.centers, cols, col).grid_points();
  return points;
}

/// The weight of the heaviest cluster over that of the lightest.
double imbalance(const Solution& model) {
  const auto [lightest, heaviest] = std::ranges::minmax(model.clusters, {}, &Scatter::weight);
  return heaviest.weight / lightest.weight;
}

}  // namespace

DensitySample draw_density_sample(Dataset& data, const Solution& finest, std::uint64_t key) {
  const std::int32_t k = finest.k();
  const int cols = data.cols();
  const std::int64_t count =
      std::clamp((1 << 19) / cols, std::max(256, 24 * k), std::max(4096, 64 * k));
  Sample drawn = draw_coreset(data, finest, random_bits(key, 0), count);
  drawn.weights.resize(drawn.rows.size(), 1);
  DensitySample sample{cols, read_rows(data, drawn.rows), std::move(drawn.weights)};
  const std::vector<double> counts = multiplicities(sample);
  const double copies = usual_multiplicity(counts);

  for (int col = 0; col < cols; ++col) {
    data.monitor().poll();
    const Levels levels(sample.values, cols, col);
    // Coarse values make rows equal by chance. Fine ones do not.
    if (levels.grid_points() > 4 * static_cast<double>(counts.size())) sample.copies = copies;
    if (!levels.is_coarse()) continue;
    const std::uint64_t own_key = random_bits(key, col + 1);
    for (std::size_t i = 0; i < sample.rows(); ++i) {
      double& value = sample.values[i * cols + col];
      value = levels.dither(value, random_uniform(own_key, i));
    }
  }
  return sample;
}

bool is_coarsely_recorded(const Solution& exact, int cols) {
  return exact.k() >= 4 && imbalance(exact) >= 4 && grid_points(exact, cols) <= 3.0 * exact.k();
}

bool may_be_coarsely_recorded(const Solution& exact, int cols) {
  return exact.k() >= 3 && imbalance(exact) > 1 && grid_points(exact, cols) <= 1.5 * exact.k();
}

}  // namespace warpmeans::core
