#include "algorithms/select_k/strength.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "algorithms/refine/refine.hpp"
#include "algorithms/select_k/spread.hpp"
#include "data/sample.hpp"
#include "kernels/common/random.hpp"

namespace warpmeans::core {
namespace {

constexpr StopRule reference_rule{1e-3, 300};

/// One figure of each reference table.
class Noise {
 public:
  void add(double value) { values_.push_back(value); }

  [[nodiscard]] double mean() const {
    double sum = 0;
    for (const double value : values_) sum += value;
    return sum / static_cast<double>(values_.size());
  }

  [[nodiscard]] double deviation() const {
    double sum = 0;
    for (const double value : values_) sum += (value - mean()) * (value - mean());
    return std::sqrt(sum / static_cast<double>(values_.size() - 1));
  }

  /// Whether `value` is out of this noise's range. The factor covers what few tables cannot show.
  [[nodiscard]] bool is_below(double value, double factor) const {
    return value > std::max(mean() + 3 * deviation(), mean() * factor);
  }

 private:
  std::vector<double> values_;
};

/// Makes reference tables and clusters them.
class Reference {
 public:
  Reference(Dataset& data, std::int32_t largest_k, std::uint64_t key)
      : data_(data), spread_(measure_spread(data, random_bits(key, 0))) {
    // Fewer rows than the data has are easier to cluster, which errs toward calling data noise.
    const std::int64_t k = largest_k;
    rows_ = std::min(data.rows(), std::max(std::clamp<std::int64_t>(32 * k, 1024, 1 << 15), 2 * k));
    if (!data.has_equal_weights()) weights_ = draw_sample(data, random_bits(key, 1), rows_).weights;
  }

  Curve sweep(const std::vector<std::int32_t>& ks, std::uint64_t key) {
    const std::size_t cols = spread_.axes.size();
    const std::vector<float> values = draw(key);
    Dataset table(data_, MatrixView<float>(values.data(), rows_, cols), Metric::euclidean,
                  lloyd_visits(ks, 1, reference_rule));
    if (!weights_.empty()) table.weigh(weights_);
    const Starts starts = seeded_starts(table, ks.back(), {Init::kmeans_plusplus, key, 1});
    std::vector<Solution> solutions = solve(table, ks, starts, reference_rule);
    refine(table, solutions, reference_rule, key, Effort::brief);

    // Variance off the leading axes is counted as beyond the reach of any center.
    const double beyond = solutions.front().inertia * spread_.rest / (1 - spread_.rest);
    std::vector<double> inertias;
    inertias.reserve(ks.size());
    for (const Solution& solution : solutions) inertias.push_back(solution.inertia + beyond);
    return {ks, inertias};
  }

 private:
  /// Each column has just its axis's share of the variance, which the data's figures have too.
  [[nodiscard]] std::vector<float> draw(std::uint64_t key) const {
    const std::size_t cols = spread_.axes.size();
    // A sum of uniform values is nearly Gaussian.
    const int terms = spread_.excess_kurtosis < -0.6 ? 1 : 8;
    std::vector<float> values(rows_ * cols);
    std::vector<double> column(rows_);
    std::uint64_t drawn = 0;
    for (std::size_t col = 0; col < cols; ++col) {
      double squares = 0;
      for (double& value : column) {
        value = 0;
        for (int term = 0; term < terms; ++term) value += random_uniform(key, drawn++) - 0.5;
        squares += value * value;
      }
      const double scale = std::sqrt(spread_.axes[col] / squares);
      for (std::size_t row = 0; row < column.size(); ++row) {
        values[row * cols + col] = static_cast<float>(scale * column[row]);
      }
    }
    return values;
  }

  Dataset& data_;
  Spread spread_;
  std::int64_t rows_;
  std::vector<double> weights_;
};

}  // namespace

Contrast compare_with_noise(Dataset& data, const Curve& curve, std::size_t point,
                            std::uint64_t seed) {
  // The references need only the points that the two figures depend on.
  const auto at = [&](std::size_t i) {
    return curve.ks().begin() + std::min(i, curve.ks().size());
  };
  std::vector<std::int32_t> ks(at(point - 1), at(point + elbow_reach + 1));
  if (point > 1) ks.insert(ks.begin(), 1);
  const std::size_t own = std::min<std::size_t>(point, 2);

  Reference reference(data, ks.back(), derive_key(seed, Purpose::reference));
  Noise elbows;
  Noise drops;
  for (int table = 1; table <= reference_tables; ++table) {
    const Curve noise = reference.sweep(ks, derive_key(seed, Purpose::reference, table));
    elbows.add(noise.elbow(own));
    drops.add(noise.drop(own));
    data.monitor().report({Stage::judging, table, reference_tables});
  }
  const double elbow = curve.elbow(point);
  return {.sharper = elbow >= least_sharp && elbows.is_below(elbow, 1.3),
          .tighter = drops.is_below(curve.drop(point), 1.06)};
}

}  // namespace warpmeans::core
