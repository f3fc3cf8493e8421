// Small owning matrices for tests, and the float64 brute force that results are judged by.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <vector>

#include "kernels/common/random.hpp"
#include "kernels/common/rows.hpp"
#include "warpmeans/warpmeans.hpp"

namespace warpmeans::test {

/// A nearby value of type T. Halves and bytes saturate.
template <Element T>
T narrow(double value) {
  if constexpr (std::is_same_v<T, Float16>) {
    const double magnitude = std::min(std::abs(value), 65504.0);
    const int exponent = std::max(exponent_of(magnitude), -14);
    const int bits =
        ((exponent + 14) << 10) + static_cast<int>(std::ldexp(magnitude, 10 - exponent));
    return {static_cast<std::uint16_t>(bits | (value < 0 ? 0x8000 : 0))};
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return {static_cast<std::uint16_t>(cast_bits<std::uint32_t>(static_cast<float>(value)) >> 16)};
  } else if constexpr (std::is_same_v<T, std::uint8_t>) {
    return static_cast<T>(std::clamp(value, 0.0, 255.0));
  } else {
    return static_cast<T>(value);
  }
}

template <class T>
struct Matrix {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::vector<T> values;

  Matrix(std::int64_t row_count, std::int64_t col_count)
      : rows(row_count), cols(col_count), values(rows * cols) {}

  Matrix(std::initializer_list<std::initializer_list<T>> list)
      : rows(std::ssize(list)), cols(std::ssize(*list.begin())) {
    for (const auto& row : list) values.insert(values.end(), row);
  }

  T& at(std::int64_t row, std::int64_t col) { return values[row * cols + col]; }
  const T& at(std::int64_t row, std::int64_t col) const { return values[row * cols + col]; }

  MatrixView<T> view() const { return {values.data(), rows, cols}; }

  template <Element To>
  Matrix<To> as() const {
    Matrix<To> result(rows, cols);
    std::transform(values.begin(), values.end(), result.values.begin(),
                   [](T value) { return narrow<To>(widen(value)); });
    return result;
  }
};

using Table = Matrix<double>;
using Labels = std::vector<std::int32_t>;

template <class T>
MatrixView<T> column_view(const std::vector<T>& values) {
  return {values.data(), values.size(), 1};
}

/// A seeded stream that is the same with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : key_(random_bits(seed, 0)) {}

  double uniform() { return random_uniform(key_, drawn_++); }
  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(random_bits(key_, drawn_++) % limit);
  }
  /// From 1 to `limit`, evenly on a logarithmic scale.
  double up_to(double limit) { return std::pow(limit, uniform()); }
  double normal();

 private:
  std::uint64_t key_;
  std::uint64_t drawn_ = 0;
};

/// Standard normal values.
Table gaussian(std::int64_t rows, std::int64_t cols, std::uint64_t seed = 0);

/// Row i is center i % k plus normal noise.
Table blobs(const Table& centers, std::int64_t rows, double deviation, std::uint64_t seed = 0);

/// The labels that `blobs` plants.
Labels planted_labels(std::int64_t rows, std::int64_t k);

/// The values of any host matrix.
Table table_of(const AnyMatrix& matrix);

// The brute force below is summed in long double and shares no arithmetic with the library.

Labels nearest_labels(const AnyMatrix& points, const AnyMatrix& centers);

double brute_inertia(const AnyMatrix& points, const AnyMatrix& centers,
                     std::span<const double> weights = {});

Table cluster_means(const AnyMatrix& points, const Labels& labels, std::int64_t k,
                    std::span<const double> weights = {});

/// The inertia of k labeled groups about their own means.
double planted_inertia(const AnyMatrix& points, const Labels& labels, std::int64_t k);

std::vector<double> brute_silhouettes(const AnyMatrix& points, const Labels& labels);

double average(std::span<const double> values);

/// Whether two labelings differ only in the clusters' names.
bool same_partition(const Labels& a, const Labels& b);

}  // namespace warpmeans::test
