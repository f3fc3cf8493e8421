#include "algorithms/preprocess/host_steps.hpp"

#include <algorithm>
#include <array>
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
  return core::no_fault;
}

/// One column of several donors, whose distances are summed side by side in registers.
constexpr std::size_t tile_size = 16;
using Tile = std::array<double, tile_size>;

/// Squared, over the values that are not missing, in the order of the columns.
Tile distances_to(const Tile* donors, const std::vector<double>& values) {
  Tile distances{};
  for (std::size_t col = 0; col < values.size(); ++col) {
    if (is_missing(values[col])) continue;
    for (std::size_t lane = 0; lane < tile_size; ++lane) {
      const double difference = values[col] - donors[col][lane];
      distances[lane] += difference * difference;
    }
  }
  return distances;
}

}  // namespace

std::int64_t place_on_sphere(const Rows& rows, const SphereStep& step, core::Monitor& monitor,
                             StepOutput output) {
  const auto place = [&](std::int64_t row, std::vector<double>& values) {
    double& x = values[step.latitude];
    double& y = values[step.longitude];
    double& z = values.back();
    if (std::fabs(x) > 90) {
      throw InvalidData("points", row, step.latitude, "is a latitude, but is not from -90 to 90");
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
  // The last tile is filled up with the first donor, which wins their ties.
  std::vector<Tile> tiles((count + tile_size - 1) / tile_size * cols);
  for (std::size_t i = 0; i < tiles.size() * tile_size; ++i) {
    const std::size_t donor = i / cols;
    tiles[donor / tile_size * cols + i % cols][donor % tile_size] =
        step.donors[donor < count ? i : i % cols];
  }
  const auto fill = [&](std::int64_t /*row*/, std::vector<double>& values) {
    if (std::ranges::none_of(values, is_missing<double>)) return;
    std::size_t nearest = 0;
    double least = INFINITY;
    for (std::size_t first = 0; first < count; first += tile_size) {
      const Tile distances = distances_to(&tiles[first / tile_size * cols], values);
      for (std::size_t lane = 0; lane < tile_size; ++lane) {
        if (distances[lane] < least) {
          least = distances[lane];
          nearest = first + lane;
        }
      }
    }
    for (std::size_t col = 0; col < cols; ++col) {
      if (is_missing(values[col])) values[col] = step.donors[nearest * cols + col];
    }
  };
  return change_rows(rows, step.cols, monitor, output, fill);
}

}  // namespace warpmeans::preprocess
