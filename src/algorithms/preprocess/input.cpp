#include "algorithms/preprocess/input.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "runtime/checks.hpp"
#include "warpmeans/communicator.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans::preprocess {
namespace {

/// The first origin is the mean of this many rows, which is near enough unless they are sorted.
constexpr std::int64_t probed_rows = 256;
constexpr int most_passes = 4;

/// Whether the variance keeps its digits: it is the mean square less the squared mean, so it loses
/// at most 4 bits if that is under 15/16 of the mean square.
bool well_scaled(const ColumnSums& sums, const ColumnScaling& scaling) {
  const double range = (sums.max - sums.min) * scaling.unit;
  return sums.min == sums.max || (range > 1e-100 && range < 1e100 &&
                                  sums.sum * (sums.sum / sums.count) <= sums.squares * (15. / 16));
}

}  // namespace

Summary summary_of(const ColumnSums& sums, const ColumnScaling& scaling) {
  const double offset = sums.sum / sums.count;
  const double variance = std::max(sums.squares / sums.count - offset * offset, 0.0);
  return {static_cast<std::int64_t>(sums.count), sums.min, sums.max,
          scaling.origin + offset / scaling.unit,
          sums.min == sums.max ? 0.0 : std::sqrt(variance) / scaling.unit};
}

void Input::open(const Device& device, std::size_t memory_limit) {
  if (device.communicator() && device.communicator()->size() > 1) {
    throw InvalidArgument("device",
                          "has a communicator, but a preprocessing step cannot be fitted across "
                          "ranks; fit it on one rank and send it to the others");
  }
  core::check_shape("points", points_);
  core::check_rows("points", points_.rows, core::max_block_rows);
  // With one visit to each value, the CPU ends a pass before the link could carry it to a card.
  const core::MemoryPlan plan(points_, device, core::budget_of(memory_limit), {.visits = 1});
  budget_ = plan.budget();
  backend_ = core::make_backend(plan.place(), {points_, device, &budget_, &monitor_});
  columns_ = backend_->open_columns(points_);
  monitor_.report({Stage::preparing});
}

std::vector<ColumnSums> Input::plain_sums(RowRange range) {
  return columns_->sum_columns(range, Curve::identity, std::vector<ColumnScaling>(cols()));
}

bool Input::at_fault(const ColumnSums& sums, RowRange range) const {
  return sums.min < -max_magnitude || sums.max > max_magnitude ||
         (missing_ == Missing::refused && sums.count < static_cast<double>(range.size()));
}

void Input::check_rows(RowRange range) {
  while (range.size() > 1) {
    const RowRange half{range.begin, range.begin + range.size() / 2};
    const bool in_half = std::ranges::any_of(
        plain_sums(half), [&](const ColumnSums& sums) { return at_fault(sums, half); });
    range = in_half ? half : RowRange{half.end, range.end};
  }
  const std::vector<ColumnSums> row = plain_sums(range);
  for (int col = 0; col < cols(); ++col) {
    if (!at_fault(row[col], range)) continue;
    core::check_values("points", {range.begin, col, row[col].count > 0 ? row[col].sum : NAN});
  }
}

std::vector<Summary> Input::summarize() {
  std::vector<ColumnScaling> scalings;
  for (const ColumnSums& sums : plain_sums({0, std::min(points_.rows, probed_rows)})) {
    scalings.push_back({.origin = sums.count > 0 ? sums.sum / sums.count : 0.0});
  }
  std::vector<Summary> columns(cols());
  bool settled = false;
  for (int pass = 0; pass < most_passes && !settled; ++pass) {
    const std::vector<ColumnSums> sums =
        columns_->sum_columns(all_rows(), Curve::identity, scalings);
    for (const ColumnSums& column : sums) {
      if (at_fault(column, all_rows())) check_rows(all_rows());
    }
    settled = true;
    for (int col = 0; col < cols(); ++col) {
      if (sums[col].count == 0) {
        throw InvalidData("points", -1, col, "has only missing values");
      }
      Summary& column = columns[col] = summary_of(sums[col], scalings[col]);
      column.mean = std::clamp(column.mean, column.min, column.max);
      if (well_scaled(sums[col], scalings[col])) continue;
      scalings[col] = {.origin = column.mean, .unit = unit_for(column.max - column.min)};
      settled = false;
    }
  }
  return columns;
}

std::vector<double> Input::quantiles(std::span<const Summary> columns,
                                     std::span<const double> shares) {
  std::vector<std::int64_t> ranks;
  std::vector<double> fractions;
  for (const Summary& column : columns) {
    for (const double share : shares) {
      const double position = share * static_cast<double>(column.count - 1);
      ranks.push_back(static_cast<std::int64_t>(std::floor(position)));
      ranks.push_back(static_cast<std::int64_t>(std::ceil(position)));
      fractions.push_back(position - std::floor(position));
    }
  }
  const std::vector<double> neighbors = columns_->select(ranks);
  std::vector<double> results(fractions.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i] = std::lerp(neighbors[2 * i], neighbors[2 * i + 1], fractions[i]);
  }
  return results;
}

}  // namespace warpmeans::preprocess
