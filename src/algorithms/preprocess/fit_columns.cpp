// The steps that are fitted from a column's summary or its quantiles.
#include <algorithm>
#include <array>
#include <cmath>

#include "algorithms/preprocess/input.hpp"
#include "warpmeans/error.hpp"
#include "warpmeans/fit_steps.hpp"

namespace warpmeans {
namespace {

using preprocess::Input;
using preprocess::Missing;
using preprocess::Summary;
using preprocess::usable_scale;

void check_quantiles(double low, double high) {
  if (low >= 0 && low <= high && high <= 1) return;
  throw InvalidArgument("low", "and high must be quantiles with 0 <= low <= high <= 1");
}

}  // namespace

ImputeStep fit_impute(const AnyMatrix& points, const StepOptions& options, const Device& device) {
  Input input(points, options, device, Missing::allowed);
  ImputeStep step;
  for (const Summary& column : input.summarize()) step.fill.push_back(column.mean);
  return step;
}

ClipStep fit_clip(const AnyMatrix& points, const ClipOptions& options, const Device& device) {
  check_quantiles(options.low, options.high);
  Input input(points, options, device, Missing::allowed);
  const std::vector<double> caps =
      input.quantiles(input.summarize(), std::array{options.low, options.high});
  ClipStep step;
  for (std::size_t i = 0; i < caps.size(); i += 2) {
    step.low.push_back(caps[i]);
    step.high.push_back(caps[i + 1]);
  }
  return step;
}

StandardFit fit_standard(const AnyMatrix& points, const StandardOptions& options,
                         const Device& device) {
  Input input(points, options, device, Missing::allowed);
  StandardFit fit;
  for (const Summary& column : input.summarize()) {
    fit.center.push_back(options.center ? column.mean : 0.0);
    fit.scale.push_back(options.scale ? usable_scale(column.deviation, column.mean) : 1.0);
    fit.mean.push_back(column.mean);
    fit.variance.push_back(column.deviation * column.deviation);
    fit.count.push_back(column.count);
  }
  return fit;
}

MinMaxFit fit_minmax(const AnyMatrix& points, const MinMaxOptions& options, const Device& device) {
  if (!usable(options.low) || !usable(options.high) || options.low >= options.high) {
    throw InvalidArgument("low", "must be less than high, and both must be within 1e150 of 0");
  }
  Input input(points, options, device, Missing::allowed);
  MinMaxFit fit;
  for (const Summary& column : input.summarize()) {
    const double range = usable_scale(column.max - column.min, column.min);
    fit.scale.push_back(range / (options.high - options.low));
    fit.center.push_back(column.min - options.low * fit.scale.back());
    fit.min.push_back(column.min);
    fit.max.push_back(column.max);
  }
  return fit;
}

UnitLengthStep fit_unit_length(const AnyMatrix& points, const StepOptions& options,
                               const Device& device) {
  Input input(points, options, device, Missing::refused);
  if (!input.columns().surely_usable()) input.summarize();
  return {points.cols};
}

ScaleStep fit_robust(const AnyMatrix& points, const RobustOptions& options, const Device& device) {
  check_quantiles(options.low, options.high);
  Input input(points, options, device, Missing::allowed);
  const std::vector<double> quantiles =
      input.quantiles(input.summarize(), std::array{options.low, 0.5, options.high});
  ScaleStep step;
  for (std::size_t i = 0; i < quantiles.size(); i += 3) {
    const double spread = quantiles[i + 2] - quantiles[i];
    step.center.push_back(options.center ? quantiles[i + 1] : 0.0);
    step.scale.push_back(options.scale ? usable_scale(spread, quantiles[i]) : 1.0);
  }
  return step;
}

}  // namespace warpmeans
