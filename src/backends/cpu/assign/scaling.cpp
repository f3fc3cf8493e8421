#include "backends/cpu/assign/scaling.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/common/random.hpp"
#include "kernels/cpu/assign/screen.hpp"
#include "kernels/cpu/canonical.hpp"

namespace warpmeans::cpu {
namespace {

/// Reads rows spread over the input, one at a time.
class Sample {
 public:
  Sample(const Rows& rows, std::int64_t size)
      : rows_(rows), size_(std::min(size, rows.count)), staged_(padded(rows.cols)) {}

  [[nodiscard]] std::int64_t size() const { return size_; }

  /// A random row of stretch i: a fixed step could fall in with a period of the data.
  const double* operator[](std::int64_t i) {
    const auto jitter = static_cast<std::int64_t>(random_bits(0, i) % (rows_.count / size_));
    const auto row = static_cast<std::int32_t>(i * rows_.count / size_ + jitter);
    stage_rows(rows_, &row, 1, staged_.data());
    return staged_.data();
  }

 private:
  const Rows& rows_;
  std::int64_t size_;
  std::vector<double> staged_;
};

/// The median of a few rows in each column: rough, but not drawn off by outliers.
std::vector<double> rough_middle(const Rows& rows) {
  Sample sample(rows, 7);
  std::vector<std::array<double, 7>> columns(rows.cols);
  for (std::int64_t i = 0; i < sample.size(); ++i) {
    const double* row = sample[i];
    for (int col = 0; col < rows.cols; ++col) columns[col][i] = row[col];
  }
  std::vector<double> middle(padded(rows.cols));
  for (int col = 0; col < rows.cols; ++col) {
    double* first = columns[col].data();
    std::nth_element(first, first + sample.size() / 2, first + sample.size());
    middle[col] = first[sample.size() / 2];
  }
  return middle;
}

/// The squared distance past which a row is an outlier: 32 times as far as the median.
double outlier_limit(std::vector<double> distances) {
  std::erase(distances, 0.0);
  if (distances.empty()) return 0;
  const auto median = distances.begin() + (std::ssize(distances) - 1) / 2;
  std::nth_element(distances.begin(), median, distances.end());
  return 32 * 32 * *median;
}

}  // namespace

FittedScaling::FittedScaling(const Rows& rows) {
  const std::int64_t stride = padded(rows.cols);
  const std::vector<double> middle = rough_middle(rows);
  Sample sample(rows, std::clamp<std::int64_t>(rows.count / 64, 48, 1024));
  std::vector<double> distances(sample.size());
  for (std::int64_t i = 0; i < sample.size(); ++i) {
    distances[i] = pair_distance(sample[i], middle.data(), stride);
  }
  const double limit = outlier_limit(distances);

  std::vector<double> mean(stride);
  double kept = 0;
  for (std::int64_t i = 0; i < sample.size(); ++i) {
    if (distances[i] > limit) continue;
    const double* row = sample[i];
    for (int col = 0; col < rows.cols; ++col) mean[col] += row[col] - middle[col];
    ++kept;
  }
  for (int col = 0; col < rows.cols; ++col) {
    mean[col] = round_to_output(middle[col] + mean[col] / kept, rows.type);
  }
  double radius = 0;
  for (std::int64_t i = 0; i < sample.size(); ++i) {
    if (distances[i] > limit) continue;
    radius = std::max(radius, pair_distance(sample[i], mean.data(), stride));
  }
  // The cap keeps distances that underflow float64 far below the screens' margins.
  if (radius > 0) scale_ = std::min(scaling_radius / (1.25 * std::sqrt(radius)), 0x1p400);

  origin_.reserve(std::int64_t{panel_rows} * rows.cols);
  for (int copy = 0; copy < panel_rows; ++copy) {
    origin_.insert(origin_.end(), mean.begin(), mean.begin() + rows.cols);
  }
  if (rows.type != ElementType::float64) origin32_.assign(origin_.begin(), origin_.end());
}

}  // namespace warpmeans::cpu
