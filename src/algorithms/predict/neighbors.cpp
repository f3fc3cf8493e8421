#include "algorithms/predict/neighbors.hpp"

#include <limits>
#include "data/clusters.hpp"

namespace warpmeans::core {
namespace {

/// Up to this many points, measuring every pair costs less than setting up a backend.
constexpr std::int32_t few_points = 32;

/// Points from `first` to `end` - 1.
struct Range {
  std::int32_t first;
  std::int32_t end;
};

/// Labels each half of the points by the other half, and goes on within the halves.
class NeighborSearch {
 public:
  NeighborSearch(Dataset& data, std::span<const double> points)
      : data_(data),
        points_(points),
        found_(points.size() / data.cols(), {-1, std::numeric_limits<double>::infinity()}) {}

  std::vector<Nearest> run() && {
    std::vector<Range> pending{{0, static_cast<std::int32_t>(found_.size())}};
    while (!pending.empty()) {
      const Range range = pending.back();
      pending.pop_back();
      if (range.end - range.first <= few_points) {
        measure_pairs(range);
        continue;
      }
      const Range low{range.first, range.first + (range.end - range.first) / 2};
      const Range high{low.end, range.end};
      label(low, high);
      label(high, low);
      pending.insert(pending.end(), {low, high});
    }
    return std::move(found_);
  }

 private:
  [[nodiscard]] std::span<const double> values(Range range) const {
    const std::size_t cols = data_.cols();
    return points_.subspan(range.first * cols, (range.end - range.first) * cols);
  }

  void offer(std::int32_t point, Nearest other) {
    if (other.distance < found_[point].distance) found_[point] = other;
  }

  void measure_pairs(Range range) {
    data_.monitor().poll();
    for (std::int32_t a = range.first; a < range.end; ++a) {
      for (std::int32_t b = range.first; b < a; ++b) {
        const double distance =
            squared_distance(values({a, a + 1}), values({b, b + 1}), data_.cols());
        offer(a, {b, distance});
        offer(b, {a, distance});
      }
    }
  }

  void label(Range seekers, Range others) {
    const Centers centers(values(others).begin(), values(others).end());
    std::int32_t point = seekers.first;
    for (const Nearest nearest : nearest_centers(data_, values(seekers), centers)) {
      offer(point++, {others.first + nearest.label, nearest.distance});
    }
  }

  Dataset& data_;
  std::span<const double> points_;
  std::vector<Nearest> found_;
};

}  // namespace

std::vector<Nearest> nearest_centers(Dataset& data, std::span<const double> points,
                                     const Centers& centers) {
  const std::size_t cols = data.cols();
  std::vector<std::int32_t> labels(points.size() / cols);
  if (labels.empty()) return {};
  const std::size_t k = centers.size() / cols;
  Dataset table(data, MatrixView<double>(points.data(), labels.size(), cols), Metric::euclidean,
                static_cast<double>(k));
  label_rows(table, centers, labels.data());
  std::vector<Nearest> found;
  found.reserve(labels.size());
  for (const std::int32_t label : labels) {
    const double* point = &points[found.size() * cols];
    found.push_back({label, squared_distance(point, &centers[label * cols], data.cols())});
  }
  return found;
}

std::vector<Nearest> nearest_others(Dataset& data, std::span<const double> points) {
  return NeighborSearch(data, points).run();
}

}  // namespace warpmeans::core
