// The Yeo-Johnson exponents. All columns search together, so a trial of each costs one pass.
#include <algorithm>
#include <array>
#include <cmath>

#include "algorithms/preprocess/input.hpp"
#include "warpmeans/fit_steps.hpp"

namespace warpmeans {
namespace preprocess {
namespace {

struct Interval {
  double low;
  double high;
};

/// The exponents to search. They always include 1, which changes nothing.
Interval safe_exponents(const Summary& column) {
  if (column.min == column.max) return {1, 1};
  // With l = ln(1 + |x|), a result is about e^(p l), so p l <= 346 keeps it near or below 1e150.
  const auto largest = [](double x) { return 346 / std::max(log_one_plus(std::fabs(x)), 1e-100); };
  const double reach = std::min(largest(column.min), largest(column.max));
  Interval safe{-reach, reach + 2};
  if (column.max > 0) safe.high = std::min(safe.high, largest(column.max));
  if (column.min < 0) safe.low = std::max(safe.low, 2 - largest(column.min));

  // For p < 0, values of one sign crowd against 1 / |p|: their relative spread shrinks by about
  // e^(p l) at the one nearest to 0. Stop where e^-20 is left, which is 7 digits.
  const auto smallest = [](double nearest, double farthest) {
    const double near = log_one_plus(nearest);
    const double spread = 1 - near / log_one_plus(farthest);
    return -std::max(std::log(spread) + 20, 0.0) / near;
  };
  if (column.min > 0) safe.low = std::max(safe.low, smallest(column.min, column.max));
  if (column.max < 0) safe.high = std::min(safe.high, 2 - smallest(-column.max, -column.min));
  return safe;
}

/// Golden-section search for the peak of a concave function, as the log-likelihood is.
class PeakSearch {
 public:
  /// Narrows the interval to 6e-10 of its width, past which rounding decides the comparisons.
  static constexpr int trials = 45;

  explicit PeakSearch(Interval interval)
      : interval_(interval), best_(std::lerp(interval.low, interval.high, section)) {}

  [[nodiscard]] double best() const { return best_; }

  /// The point to try next: the first one, and then one in the wider side of the best.
  [[nodiscard]] double trial() const {
    if (!started_) return best_;
    const bool above = interval_.high - best_ > best_ - interval_.low;
    return std::lerp(best_, above ? interval_.high : interval_.low, section);
  }

  void record(double height) {
    double loser = trial();
    if (!started_ || height > height_) {
      std::swap(loser, best_);
      height_ = height;
    }
    if (started_) (loser > best_ ? interval_.high : interval_.low) = loser;
    started_ = true;
  }

 private:
  /// (3 - sqrt(5)) / 2.
  static constexpr double section = 0.3819660112501051;

  Interval interval_;
  double best_;
  double height_ = 0;
  bool started_ = false;
};

/// The mean and the deviation of each column after the transform.
std::vector<Summary> summarize_powers(Input& input, std::span<const Summary> columns,
                                      std::span<const double> medians,
                                      std::span<const double> lambdas) {
  // The transform is monotone, so it keeps the median, and that is within a deviation of the mean.
  std::vector<ColumnScaling> scalings;
  for (int col = 0; col < input.cols(); ++col) {
    const auto at = [&](double x) { return along_curve(Curve::yeo_johnson, x, lambdas[col]); };
    const double range = at(columns[col].max) - at(columns[col].min);
    scalings.push_back({at(medians[col]), range > 0 ? unit_for(range) : 1.0, lambdas[col]});
  }
  const auto sums = input.columns().sum_columns(input.all_rows(), Curve::yeo_johnson, scalings);
  std::vector<Summary> powers(input.cols());
  std::ranges::transform(sums, scalings, powers.begin(), summary_of);
  return powers;
}

std::vector<double> likeliest_exponents(Input& input, std::span<const Summary> columns,
                                        std::span<const double> medians) {
  const std::vector<ColumnSums> logarithms = input.columns().sum_columns(
      input.all_rows(), Curve::signed_logarithm, std::vector<ColumnScaling>(input.cols()));
  std::vector<PeakSearch> searches;
  for (const Summary& column : columns) searches.emplace_back(safe_exponents(column));

  std::vector<double> lambdas(input.cols());
  for (int trial = 0; trial < PeakSearch::trials; ++trial) {
    input.monitor().report({Stage::preparing, trial, PeakSearch::trials});
    std::ranges::transform(searches, lambdas.begin(), &PeakSearch::trial);
    const std::vector<Summary> powers = summarize_powers(input, columns, medians, lambdas);
    for (int col = 0; col < input.cols(); ++col) {
      // The log-likelihood of one value: that of a normal fit, plus the transform's log-slope.
      const double slope = (lambdas[col] - 1) * (logarithms[col].sum / logarithms[col].count);
      const double deviation = powers[col].deviation;
      searches[col].record(deviation > 0 ? slope - std::log(deviation) : -HUGE_VAL);
    }
  }
  std::ranges::transform(searches, lambdas.begin(), &PeakSearch::best);
  return lambdas;
}

}  // namespace
}  // namespace preprocess

PowerStep fit_power(const AnyMatrix& points, const PowerOptions& options, const Device& device) {
  preprocess::Input input(points, options, device, preprocess::Missing::allowed);
  const std::vector<preprocess::Summary> columns = input.summarize();
  const std::vector<double> medians = input.quantiles(columns, std::array{0.5});
  PowerStep step{preprocess::likeliest_exponents(input, columns, medians),
                 std::vector<double>(input.cols(), 0.0), std::vector<double>(input.cols(), 1.0)};
  if (!options.standardize) return step;
  const auto powers = preprocess::summarize_powers(input, columns, medians, step.lambda);
  for (int col = 0; col < input.cols(); ++col) {
    step.center[col] = powers[col].mean;
    step.scale[col] = preprocess::usable_scale(powers[col].deviation, powers[col].mean);
  }
  return step;
}

}  // namespace warpmeans
