#include "algorithms/select_k/spread.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "data/sample.hpp"
#include "kernels/common/distance.hpp"
#include "kernels/common/random.hpp"

namespace warpmeans::core {
namespace {

constexpr int most_axes = 32;
constexpr int power_iterations = 8;

/// Rows about their mean, each times the root of its weight, and scaled to values of at most 1.
class Deviations {
 public:
  Deviations(Dataset& data, const Sample& sample)
      : cols_(data.cols()),
        rows_(sample.rows.size()),
        values_(read_rows(data, sample.rows)),
        weights_(sample.weights),
        leverages_(rows_) {
    weights_.resize(rows_, 1);
    std::vector<double> mean(cols_);
    double total = 0;
    for (std::size_t i = 0; i < rows_; ++i) {
      total += weights_[i];
      for (std::size_t col = 0; col < cols_; ++col) {
        mean[col] += weights_[i] / total * (row(i)[col] - mean[col]);
      }
    }
    double largest = 0;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      values_[i] = (values_[i] - mean[i % cols_]) * std::sqrt(weights_[i / cols_]);
      largest = std::max(largest, std::abs(values_[i]));
    }
    for (double& value : values_) value = largest > 0 ? value / largest : 0;
  }

  [[nodiscard]] double squares() const { return dot(values_, values_); }

  /// Finds the widest axis by power iteration, projects it out, and returns the squares along it.
  /// If they are above `negligible`, the axis counts in `excess_kurtosis`.
  double remove_widest_axis(std::uint64_t key, double negligible) {
    std::vector<double> axis(cols_);
    for (std::size_t col = 0; col < cols_; ++col) axis[col] = random_uniform(key, col) - 0.5;
    for (int iteration = 0; iteration < power_iterations; ++iteration) {
      std::vector<double> next(cols_);
      for (std::size_t i = 0; i < rows_; ++i) add(next, dot(row(i), axis), row(i));
      const double scale = unit_scale(next, static_cast<int>(cols_));
      for (std::size_t col = 0; col < cols_; ++col) axis[col] = next[col] * scale;
    }
    std::vector<double> along(rows_);
    for (std::size_t i = 0; i < rows_; ++i) {
      along[i] = dot(row(i), axis);
      add(row(i), -along[i], axis);
    }
    const double sum = dot(along, along);
    if (sum <= negligible) return sum;
    ++axes_;
    for (std::size_t i = 0; i < rows_; ++i) leverages_[i] += along[i] * along[i] / sum;
    return sum;
  }

  /// Mardia's kurtosis over the removed axes, less that of as many Gaussian rows, per axis.
  [[nodiscard]] double excess_kurtosis() const {
    double weight = 0;
    double sum = 0;
    for (std::size_t i = 0; i < rows_; ++i) {
      weight += weights_[i];
      sum += leverages_[i] / weights_[i] * leverages_[i];
    }
    const auto rows = static_cast<double>(rows_);
    return weight * sum / axes_ - (axes_ + 2) * (rows - 1) / (rows + 1);
  }

 private:
  std::span<double> row(std::size_t i) { return std::span(values_).subspan(i * cols_, cols_); }

  static double dot(std::span<const double> a, std::span<const double> b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  }

  static void add(std::span<double> target, double factor, std::span<const double> source) {
    for (std::size_t i = 0; i < target.size(); ++i) target[i] += factor * source[i];
  }

  std::size_t cols_;
  std::size_t rows_;
  std::vector<double> values_;
  std::vector<double> weights_;
  /// Each row's shares of the squares along `axes_` removed axes, summed.
  std::vector<double> leverages_;
  double axes_ = 0;
};

}  // namespace

Spread measure_spread(Dataset& data, std::uint64_t key) {
  const std::int64_t rows = std::clamp((1 << 18) / data.cols(), 16, 2048);
  Deviations deviations(data, draw_sample(data, key, rows));
  const double total = deviations.squares();
  Spread spread{std::vector<double>(std::min(data.cols(), most_axes))};
  if (total == 0) return spread;
  for (std::size_t axis = 0; axis < spread.axes.size(); ++axis) {
    data.monitor().poll();
    spread.axes[axis] = deviations.remove_widest_axis(random_bits(key, axis), 1e-9 * total) / total;
  }
  spread.excess_kurtosis = deviations.excess_kurtosis();
  spread.rest = deviations.squares() / total;
  return spread;
}

}  // namespace warpmeans::core
