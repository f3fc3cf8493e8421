#include "tests/support/matrix.hpp"

#include <limits>
#include <map>
#include <numbers>
#include <numeric>

namespace warpmeans::test {
namespace {

long double square_between(const Table& a, std::int64_t i, const Table& b, std::int64_t j) {
  long double sum = 0;
  for (std::int64_t col = 0; col < a.cols; ++col) {
    const long double difference = static_cast<long double>(a.at(i, col)) - b.at(j, col);
    sum += difference * difference;
  }
  return sum;
}

double weight_of(std::span<const double> weights, std::int64_t row) {
  return weights.empty() ? 1.0 : weights[row];
}

}  // namespace

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

Table gaussian(std::int64_t rows, std::int64_t cols, std::uint64_t seed) {
  Random random(seed);
  Table table(rows, cols);
  for (double& value : table.values) value = random.normal();
  return table;
}

Table blobs(const Table& centers, std::int64_t rows, double deviation, std::uint64_t seed) {
  Table table = gaussian(rows, centers.cols, seed);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t col = 0; col < table.cols; ++col) {
      table.at(row, col) = centers.at(row % centers.rows, col) + deviation * table.at(row, col);
    }
  }
  return table;
}

Labels planted_labels(std::int64_t rows, std::int64_t k) {
  Labels labels(rows);
  for (std::int64_t row = 0; row < rows; ++row) labels[row] = static_cast<std::int32_t>(row % k);
  return labels;
}

Table table_of(const AnyMatrix& matrix) {
  const Rows rows = rows_of(matrix);
  Table table(matrix.rows, matrix.cols);
  for (std::int64_t row = 0; row < table.rows; ++row) {
    for (int col = 0; col < table.cols; ++col) table.at(row, col) = rows.value(row, col);
  }
  return table;
}

Labels nearest_labels(const AnyMatrix& points, const AnyMatrix& centers) {
  const Table rows = table_of(points);
  const Table means = table_of(centers);
  Labels labels(rows.rows);
  for (std::int64_t row = 0; row < rows.rows; ++row) {
    long double least = std::numeric_limits<long double>::infinity();
    for (std::int32_t label = 0; label < means.rows; ++label) {
      const long double square = square_between(rows, row, means, label);
      if (square < least) labels[row] = label;
      least = std::min(least, square);
    }
  }
  return labels;
}

double brute_inertia(const AnyMatrix& points, const AnyMatrix& centers,
                     std::span<const double> weights) {
  const Table rows = table_of(points);
  const Table means = table_of(centers);
  const Labels labels = nearest_labels(points, centers);
  long double sum = 0;
  for (std::int64_t row = 0; row < rows.rows; ++row) {
    sum += weight_of(weights, row) * square_between(rows, row, means, labels[row]);
  }
  return static_cast<double>(sum);
}

Table cluster_means(const AnyMatrix& points, const Labels& labels, std::int64_t k,
                    std::span<const double> weights) {
  const Table rows = table_of(points);
  Table means(k, rows.cols);
  for (std::int64_t col = 0; col < rows.cols; ++col) {
    // Summing offsets from one of the cluster's own values keeps digits that a plain sum loses.
    std::vector<long double> origins(k);
    std::vector<long double> sums(k);
    std::vector<long double> totals(k);
    for (std::int64_t row = 0; row < rows.rows; ++row) {
      const std::int32_t label = labels[row];
      if (totals[label] == 0) origins[label] = rows.at(row, col);
      sums[label] += weight_of(weights, row) * (rows.at(row, col) - origins[label]);
      totals[label] += weight_of(weights, row);
    }
    for (std::int64_t label = 0; label < k; ++label) {
      means.at(label, col) = static_cast<double>(origins[label] + sums[label] / totals[label]);
    }
  }
  return means;
}

double planted_inertia(const AnyMatrix& points, const Labels& labels, std::int64_t k) {
  return brute_inertia(points, cluster_means(points, labels, k).view());
}

std::vector<double> brute_silhouettes(const AnyMatrix& points, const Labels& labels) {
  const Table rows = table_of(points);
  std::map<std::int32_t, std::vector<std::int64_t>> clusters;
  for (std::int64_t row = 0; row < rows.rows; ++row) clusters[labels[row]].push_back(row);

  std::vector<double> scores(rows.rows);
  for (std::int64_t row = 0; row < rows.rows; ++row) {
    if (clusters[labels[row]].size() == 1) continue;
    long double own = 0;
    long double other = std::numeric_limits<long double>::infinity();
    for (const auto& [label, members] : clusters) {
      long double sum = 0;
      for (const std::int64_t member : members) {
        sum += std::sqrt(square_between(rows, row, rows, member));
      }
      if (label == labels[row]) {
        own = sum / (members.size() - 1);
      } else {
        other = std::min(other, sum / members.size());
      }
    }
    if (own != other) scores[row] = static_cast<double>((other - own) / std::max(own, other));
  }
  return scores;
}

double average(std::span<const double> values) {
  return static_cast<double>(std::accumulate(values.begin(), values.end(), 0.0L) / values.size());
}

bool same_partition(const Labels& a, const Labels& b) {
  std::map<std::int32_t, std::int32_t> forward;
  std::map<std::int32_t, std::int32_t> backward;
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [&](std::int32_t x, std::int32_t y) {
    return forward.try_emplace(x, y).first->second == y &&
           backward.try_emplace(y, x).first->second == x;
  });
}

}  // namespace warpmeans::test
