#include "tests/contract/cases.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ostream>

namespace warpmeans::test {
namespace {

std::vector<Case> chosen_cases() {
  using enum ElementType;
  using enum Layout;
  using enum Weighting;
  constexpr Metric euclidean = Metric::euclidean;
  constexpr Metric cosine = Metric::cosine;
  return {
      {"one_value", Shape::noise, 1, 1, 1},
      {"one_cluster", Shape::blobs, 517, 5, 1},
      {"each_row_a_cluster", Shape::noise, 37, 19, 37},
      {"one_column", Shape::blobs, 1031, 1, 7},
      {"narrow_above_the_pool", Shape::blobs, 5003, 2, 3},
      {"wide_above_the_pool", Shape::blobs, 6151, 33, 19, float32, dense, counts},
      {"narrow_many_clusters", Shape::noise, 4999, 3, 523},
      {"wide_many_clusters", Shape::blobs, 701, 37, 301},
      {"whole_tiles", Shape::blobs, 1024, 64, 64},
      {"wide", Shape::blobs, 613, 129, 17, float64},
      {"very_wide", Shape::blobs, 67, 4099, 3},
      {"sampled_silhouette", Shape::blobs, exact_silhouette_rows + 3, 2, 2},
      {"float16", Shape::blobs, 811, 24, 9, float16, padded},
      {"bfloat16", Shape::blobs, 811, 7, 9, bfloat16, reversed},
      {"bytes", Shape::blobs, 811, 49, 33, uint8, column_major},
      {"equal_weights", Shape::blobs, 907, 6, 5, float32, column_major, zeros_and_equal},
      {"wide_weights", Shape::blobs, 907, 21, 12, float64, reversed, zeros_and_wide},
      {"cosine_narrow", Shape::noise, 907, 3, 11, float64, padded, counts, cosine},
      {"cosine_wide", Shape::blobs, 907, 70, 18, float32, dense, zeros_and_wide, cosine},
      {"ties_narrow", Shape::lattice, 1201, 3, 13},
      {"ties_wide", Shape::lattice, 601, 40, 35},
      {"near_ties_narrow", Shape::near_lattice, 1201, 4, 13, float64},
      {"near_ties_wide", Shape::near_lattice, 601, 26, 35},
      {"duplicates", Shape::duplicates, 499, 18, 11},
      {"constant", Shape::constant, 263, 9, 4, float64},
      {"offset_narrow", Shape::offset, 1009, 2, 8, float64},
      {"offset_wide", Shape::offset, 509, 48, 20},
      {"sentinels_narrow", Shape::sentinels, 1009, 4, 10},
      {"sentinels_wide", Shape::sentinels, 509, 35, 21},
      {"tight_and_far_narrow", Shape::tight_and_far, 1009, 2, 8},
      {"tight_and_far_wide", Shape::tight_and_far, 509, 65, 24, float64},
      {"heavy_tails", Shape::heavy_tails, 1009, 20, 16},
      {"mixed_scales", Shape::mixed_scales, 709, 17, 9, float64, dense, counts},
      {"tiny", Shape::tiny, 409, 22, 6, float64},
      {"subnormal_float32", Shape::subnormal, 409, 5, 6},
      {"subnormal_float64", Shape::subnormal, 409, 30, 6, float64},
      {"huge_float32", Shape::huge, 409, 27, 6},
      {"huge_float64", Shape::huge, 409, 3, 6, float64},
      {"long_line", Shape::line, 3001, 2, 40, float32, dense, none, euclidean, 300},
      {"long_narrow", Shape::noise, 9001, 3, 70, float32, dense, none, euclidean, 300},
      {"long_wide", Shape::noise, 3001, 24, 100, float32, dense, none, euclidean, 300},
      {"long_cosine", Shape::noise, 2003, 16, 40, float64, dense, counts, cosine, 300},
  };
}

template <class Enum>
Enum any_up_to(Enum last, Random& random) {
  return static_cast<Enum>(random.below(static_cast<int>(last) + 1));
}

/// Moves and stretches an ordinary shape, as far as its type allows.
void displace(Case& test_case, Random& random) {
  const ElementType type = test_case.type;
  if (type == ElementType::uint8 || test_case.shape >= Shape::offset) return;
  const bool half = type == ElementType::float16;
  const double farthest = type == ElementType::float64 ? 1e14 : half ? 100 : 1e6;
  if (random.below(3) == 0) test_case.offset = (random.below(2) - 0.5) * random.up_to(farthest);
  if (random.below(3) != 0) test_case.scale = std::pow(half ? 100 : 1e30, 2 * random.uniform() - 1);
}

/// Rows go first. Columns and k pick the kernels, so they shrink only if few rows are left.
void shrink(Case& test_case, const Effort& effort) {
  const auto terms_per_row = [&] { return static_cast<double>(test_case.cols) * test_case.k; };
  while (terms_per_row() * (test_case.k + 8) > 4 * effort.terms) {
    int& larger = test_case.k * 8 > test_case.cols ? test_case.k : test_case.cols;
    larger = larger * 2 / 3;
  }
  const auto affordable = static_cast<std::int64_t>(effort.terms / terms_per_row());
  test_case.rows = std::min(test_case.rows, std::max<std::int64_t>(affordable, test_case.k + 8));
  test_case.max_iter = std::min(test_case.max_iter, effort.iterations);
}

/// Turns `blob`, a value of well-separated clusters near the origin, into one of the case's shape.
double shaped(const Case& test_case, double blob, std::int64_t row, int col, Random& random) {
  const bool wide_range = test_case.type == ElementType::float64;
  const auto small_integer = [&] { return static_cast<double>(random.below(4) + 1); };
  switch (test_case.shape) {
    case Shape::noise: return random.normal();
    case Shape::lattice: return small_integer();
    case Shape::near_lattice: {
      const double base = small_integer();
      return base * (1 + small_integer() * (wide_range ? 0x1p-52 : 0x1p-23));
    }
    case Shape::constant: return 7.31;
    case Shape::line: return std::pow((row + random.uniform()) / test_case.rows, 2) * (col + 1) + 1;
    case Shape::offset: return blob + (wide_range ? 1.7e12 : 3e5) * (col % 3 - 1);
    case Shape::sentinels: return row % 97 == 5 && col == row % 3 ? 1e30 : blob;
    case Shape::tight_and_far:
      return (row % 2 == 0 ? 47.6 : -122.3) + blob * (wide_range ? 1e-9 : 1e-4);
    case Shape::heavy_tails: return blob * std::exp(4 * random.normal());
    case Shape::mixed_scales: return blob * std::pow(1e6, col % 7 - 3);
    case Shape::tiny: return blob * (wide_range ? 1e-140 : 1e-30);
    case Shape::subnormal: return blob * (wide_range ? 1e-158 : 1e-41);
    case Shape::huge: return blob * (wide_range ? 1e145 : 1e36);
    default: return blob;
  }
}

}  // namespace

std::vector<Case> cases_for(const Effort& effort) {
  std::vector<Case> cases = chosen_cases();
  for (std::size_t index = 0; index < cases.size(); ++index) {
    cases[index].seed = index;
    shrink(cases[index], effort);
  }
  return cases;
}

Case random_case(std::uint64_t seed, Effort effort) {
  Random random(seed);
  const auto count_up_to = [&](double limit) { return static_cast<int>(random.up_to(limit + 1)); };
  // Half of the cases have an ordinary shape, which can be of any type and scale.
  const Shape shape = any_up_to(random.below(2) == 0 ? Shape::line : Shape::huge, random);
  Case result{"seed " + std::to_string(seed), shape, 0, count_up_to(300), count_up_to(300)};
  if (random.below(50) == 0) result.cols = count_up_to(5000);
  result.rows = result.k - 1 + count_up_to(10) * count_up_to(3000);
  result.type =
      any_up_to(shape < Shape::offset ? ElementType::uint8 : ElementType::float64, random);
  result.layout = any_up_to(Layout::reversed, random);
  if (random.below(2) == 0) result.weighting = any_up_to(Weighting::zeros_and_wide, random);
  if (random.below(4) == 0) result.metric = Metric::cosine;
  result.max_iter = count_up_to(40);
  result.seed = seed;
  displace(result, random);
  // Yinyang groups are skipped only at sizes that the emulator's effort never reaches.
  if (seed % 100 == 99 && effort.terms < 1e6 && !WARPMEANS_SANITIZED) {
    result.k = 256 + static_cast<std::int32_t>(random.below(100));
    result.rows = 3100 + random.below(500);
    result.cols = 8 + count_up_to(16);
    result.max_iter = 3 + count_up_to(3);
    return result;
  }
  // Each tenfold step in size is ten times as rare, and so takes the same share of the time.
  effort.terms = std::min(effort.terms, 1e4 / random.uniform());
  shrink(result, effort);
  return result;
}

std::int64_t setting(const char* name, std::int64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoll(text) : otherwise;
}

std::ostream& operator<<(std::ostream& out, const Case& test_case) {
  return out << test_case.name << ": " << test_case.rows << " x " << test_case.cols << ", k "
             << test_case.k << ", shape " << static_cast<int>(test_case.shape) << ", type "
             << static_cast<int>(test_case.type) << ", layout "
             << static_cast<int>(test_case.layout) << ", weighting "
             << static_cast<int>(test_case.weighting) << ", metric "
             << static_cast<int>(test_case.metric) << ", offset " << test_case.offset << ", scale "
             << test_case.scale;
}

Table points_for(const Case& test_case) {
  const bool duplicates = test_case.shape == Shape::duplicates;
  Table centers = gaussian(test_case.k * 2 / 3 + 1, test_case.cols, test_case.seed + 1000);
  for (double& value : centers.values) value *= 3;
  Table points = blobs(centers, test_case.rows, duplicates ? 0 : 1, test_case.seed);
  Random random(test_case.seed + 2000);
  for (std::int64_t row = 0; row < points.rows; ++row) {
    for (int col = 0; col < points.cols; ++col) {
      double& value = points.at(row, col);
      value = (shaped(test_case, value, row, col, random) + test_case.offset) * test_case.scale;
      if (test_case.type == ElementType::uint8) value = std::max(1.0, 128 + 12 * value);
    }
  }
  return points;
}

Table weights_for(const Case& test_case) {
  if (test_case.weighting == Weighting::none) return Table(0, 1);
  Random random(test_case.seed + 3000);
  Table weights(test_case.rows, 1);
  std::int64_t spare_rows = test_case.rows - test_case.k;
  for (double& weight : weights.values) {
    switch (test_case.weighting) {
      case Weighting::counts: weight = static_cast<double>(random.below(7) + 1); continue;
      case Weighting::zeros_and_equal: weight = 0.01; break;
      default: weight = std::pow(1e-12, random.uniform());
    }
    if (random.below(4) == 0 && spare_rows-- > 0) weight = 0;
  }
  return weights;
}

Table awkward_centers(const Table& points, std::int32_t k, std::uint64_t seed) {
  Random random(seed + 4000);
  Table centers(k, points.cols);
  for (std::int32_t label = 0; label < k; ++label) {
    const std::int64_t row = random.below(points.rows);
    const std::int64_t earlier = random.below(std::max(label, 1));
    for (std::int64_t col = 0; col < points.cols; ++col) {
      const double value = points.at(row, col);
      const double other = centers.at(earlier, col);
      double& center = centers.at(label, col);
      switch (label % 8) {
        case 2: center = std::nextafter(other, value); break;
        case 4: center = other; break;
        case 6: center = value + (value - other) * (1 + 0x1p-40); break;
        default: center = label == 3 ? value * 16 : value;
      }
    }
  }
  return centers;
}

}  // namespace warpmeans::test
