#include "preprocess/host_steps.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "warpmeans/error.hpp"

namespace warpmeans::preprocess {
namespace {

struct SineAndCosine {
  double sine;
  double cosine;
};

/// The C library's functions differ between machines in their last bit, which a label may not.
SineAndCosine of_degrees(double degrees) {
  // Both reductions are exact, and leave an angle within 45 degrees of a multiple of 90.
  const double turn = std::remainder(degrees, 360.0);
  const double rest = std::remainder(turn, 90.0);
  const double x = rest * (std::numbers::pi / 180);
  // Taylor's series. As |x| < 0.786, the first term left out is below 0.786^18 / 18! = 2e-18.
  double sine = 1;
  double cosine = 1;
  for (int n = 16; n > 0; n -= 2) {
    sine = 1 - sine * x * x / (n * (n + 1));
    cosine = 1 - cosine * x * x / (n * (n - 1));
  }
  sine *= x;
  switch (static_cast<int>((turn - rest) / 90)) {
    case 0: return {sine, cosine};
    case 1: return {cosine, -sine};
    case -1: return {-cosine, sine};
    default: return {-sine, -cosine};
  }
}

/// Calls change(row, values) on a copy of each row, which has room for `width` results.
template <class Change>
std::int64_t change_rows(const Rows& rows, std::int64_t width, core::Monitor& monitor,
                         StepOutput output, const Change& change) {
  constexpr std::int64_t rows_per_poll = 64;
  std::vector<double> values(width);
  for (std::int64_t row = 0; row < rows.count; ++row) {
    if (row % rows_per_poll == 0) monitor.poll();
    for (int col = 0; col < rows.cols; ++col) {
      values[col] = rows.value(row, col);
      if (std::fabs(values[col]) > max_magnitude) return row * width + col;
    }
    change(row, values);
    for (std::int64_t col = 0; col < width; ++col) {
      if (!output.store(row * width + col, values[col])) return row * width + col;
    }
  }
  return no_fault;
}

}  // namespace

std::int64_t place_on_sphere(const Rows& rows, const SphereStep& step, core::Monitor& monitor,
                             StepOutput output) {
  const auto place = [&](std::int64_t row, std::vector<double>& values) {
    double& x = values[step.latitude];
    double& y = values[step.longitude];
    double& z = values.back();
    if (std::fabs(x) > 90) {
      throw InvalidData("row " + std::to_string(row) + ", column " + std::to_string(step.latitude) +
                            " of points is a latitude, but is not from -90 to 90",
                        row, step.latitude);
    }
    if (is_missing(x) || is_missing(y)) {
      x = y = z = NAN;
      return;
    }
    const SineAndCosine north = of_degrees(x);
    const SineAndCosine east = of_degrees(y);
    x = north.cosine * east.cosine;
    y = north.cosine * east.sine;
    z = north.sine;
  };
  return change_rows(rows, step.cols + 1, monitor, output, place);
}

std::int64_t fill_from_nearest(const Rows& rows, const NearestFillStep& step,
                               core::Monitor& monitor, StepOutput output) {
  const std::size_t cols = step.cols;
  const std::size_t count = step.donors.size() / cols;
  // Stored by column, the donors' distances are summed side by side, each in the columns' order.
  std::vector<double> by_column(step.donors.size());
  for (std::size_t i = 0; i < by_column.size(); ++i) {
    by_column[i % cols * count + i / cols] = step.donors[i];
  }
  std::vector<double> distances(count);
  const auto fill = [&](std::int64_t /*row*/, std::vector<double>& values) {
    if (std::ranges::none_of(values, is_missing<double>)) return;
    std::ranges::fill(distances, 0.0);
    for (std::size_t col = 0; col < cols; ++col) {
      const double value = values[col];
      if (is_missing(value)) continue;
      for (std::size_t donor = 0; donor < count; ++donor) {
        const double difference = value - by_column[col * count + donor];
        distances[donor] += difference * difference;
      }
    }
    const std::size_t nearest = std::ranges::min_element(distances) - distances.begin();
    for (std::size_t col = 0; col < cols; ++col) {
      if (is_missing(values[col])) values[col] = step.donors[nearest * cols + col];
    }
  };
  return change_rows(rows, step.cols, monitor, output, fill);
}

}  // namespace warpmeans::preprocess
