// Principal components, as the eigenvectors of the covariance of the centered rows.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "algorithms/preprocess/eigenproblem.hpp"
#include "algorithms/preprocess/input.hpp"
#include "runtime/checks.hpp"
#include "warpmeans/error.hpp"
#include "warpmeans/fit_steps.hpp"

namespace warpmeans {
namespace preprocess {
namespace {

/// The covariance then takes 512 MiB.
constexpr std::int64_t max_eigenproblem = 1 << 13;

void check_pca(const AnyMatrix& points, const PcaOptions& options) {
  if (points.rows < 2) throw InvalidArgument("points", "must have more than 1 sample for PCA");
  const std::int64_t lesser = std::min(points.rows, points.cols);
  core::check_range("for PCA, the lesser of the rows and columns", lesser, 1, max_eigenproblem);
  core::check_range("components", options.components, 0, lesser);
  if (!(options.variance_share > 0 && options.variance_share <= 1)) {
    throw InvalidArgument("variance_share", "must be above 0 and at most 1");
  }
}

/// The leading eigenpairs of a scatter matrix.
struct Spectrum {
  /// Falling, and not negative.
  std::vector<double> values;
  /// One row for each value.
  std::vector<double> vectors;
  double trace = 0;

  /// An eigenvalue is uncertain by some roundings of the trace, and by products that underflow.
  [[nodiscard]] bool is_resolved(std::size_t i) const {
    return values[i] > std::max(trace * 0x1p-46, 0x1p-1000);
  }
};

Spectrum spectrum_of(Input& input, std::span<const Coefficients> origin,
                     const PcaOptions& options) {
  const std::int64_t size = input.cols();
  std::vector<double> matrix = input.columns().scatter(origin);
  Spectrum spectrum;
  for (std::int64_t i = 0; i < size; ++i) spectrum.trace += matrix[i * size + i];
  if (!std::isfinite(spectrum.trace)) {
    throw InvalidData("the covariance overflows float64; scale the points down");
  }
  Eigenproblem problem(std::move(matrix), size, input.backend());
  const std::int64_t most = options.components > 0 ? options.components : size;
  double explained = 0;
  for (const double value : std::span(problem.values()).first(most)) {
    spectrum.values.push_back(std::max(value, 0.0));
    explained += spectrum.values.back();
    if (options.variance_share < 1 && explained > options.variance_share * spectrum.trace) break;
  }
  spectrum.vectors = problem.vectors(std::ssize(spectrum.values));
  return spectrum;
}

/// Gives `axis` unit length, and returns the length that it had.
double normalize(std::span<double> axis) {
  const double length =
      std::sqrt(std::transform_reduce(axis.begin(), axis.end(), axis.begin(), 0.0));
  for (double& entry : axis) entry /= length;
  return length;
}

/// Turns the unit vector `axis` to right angles with the orthonormal rows of `earlier`.
void orthogonalize(std::span<double> axis, std::span<const double> earlier) {
  for (int round = 0; round < 2; ++round) {
    for (auto other = earlier.begin(); other != earlier.end(); other += std::ssize(axis)) {
      const double overlap = std::transform_reduce(axis.begin(), axis.end(), other, 0.0);
      for (int i = 0; i < std::ssize(axis); ++i) axis[i] -= overlap * other[i];
    }
    // What rounding left matters only if much of the axis canceled.
    if (normalize(axis) > 0.7) return;
  }
}

std::vector<double> transpose(const double* matrix, std::int64_t rows, std::int64_t cols) {
  // So many rows stay in the cache while their columns are read.
  constexpr std::int64_t band = 64;
  std::vector<double> result(rows * cols);
  for (std::int64_t top = 0; top < rows; top += band) {
    const std::int64_t end = std::min(rows, top + band);
    for (std::int64_t col = 0; col < cols; ++col) {
      for (std::int64_t row = top; row < end; ++row)
        result[col * rows + row] = matrix[row * cols + col];
    }
  }
  return result;
}

/// For fewer rows than columns. With C the centered rows, C C' has the eigenvalues of C' C and is
/// smaller, and each of its eigenvectors u gives the axis C' u.
Spectrum wide_spectrum(Input& input, std::span<const Coefficients> origin,
                       const PcaOptions& options, const Device& device) {
  const std::int64_t rows = input.all_rows().size();
  const std::int64_t cols = input.cols();
  Buffer<double> centered = input.result<double>(rows * cols);
  input.columns().map_values(Formula::subtract, origin, {centered.data(), true});
  Input transposed(MatrixView<double>(centered.data(), cols, rows, {1, cols}, centered.space()),
                   options, device, Missing::refused);
  const std::vector<Coefficients> zeros(rows);
  Spectrum spectrum = spectrum_of(transposed, zeros, options);

  const std::int64_t count = std::ssize(spectrum.values);
  const core::Projection onto_vectors{zeros, transpose(spectrum.vectors.data(), count, rows),
                                      std::vector<double>(count)};
  Buffer<double> product = transposed.result<double>(cols * count);
  transposed.columns().project(onto_vectors, {product.data(), true});
  centered = {};
  std::vector<double> copy;
  if (product.space() != MemorySpace::host) copy = product.to_host();
  spectrum.vectors = transpose(copy.empty() ? product.data() : copy.data(), cols, count);

  std::vector<double> covered(cols);
  for (std::int64_t j = 0; j < count; ++j) {
    input.monitor().poll();
    const std::span<double> axis(&spectrum.vectors[j * cols], cols);
    if (!spectrum.is_resolved(j)) {
      // An axis without variance is arbitrary: it starts from the column that others cover least.
      std::ranges::fill(axis, 0.0);
      axis[std::ranges::min_element(covered) - covered.begin()] = 1;
    }
    normalize(axis);
    // Two axes overlap by a few roundings of the first eigenvalue over the lesser of their own.
    if (!spectrum.is_resolved(j) || spectrum.values[j] < 0x1p-12 * spectrum.values.front()) {
      orthogonalize(axis, std::span(spectrum.vectors).first(j * cols));
    }
    for (std::int64_t col = 0; col < cols; ++col) covered[col] += axis[col] * axis[col];
  }
  return spectrum;
}

/// Makes the largest entry positive. Entries often tie, as they always do for two standardized
/// columns, and then the first decides, so that rounding does not.
void fix_sign(std::span<double> axis) {
  const auto magnitude = [](double entry) { return std::fabs(entry); };
  const double largest = magnitude(std::ranges::max(axis, {}, magnitude));
  const auto leads = [&](double entry) { return magnitude(entry) >= largest * (1 - 1e-6); };
  if (*std::ranges::find_if(axis, leads) > 0) return;
  for (double& entry : axis) entry = -entry;
}

}  // namespace
}  // namespace preprocess

PcaFit fit_pca(const AnyMatrix& points, const PcaOptions& options, const Device& device) {
  preprocess::Input input(points, options, device, preprocess::Missing::refused);
  preprocess::check_pca(points, options);
  PcaFit fit;
  std::vector<Coefficients> origin;
  for (const preprocess::Summary& column : input.summarize()) {
    fit.mean.push_back(column.mean);
    origin.push_back({.first = column.mean});
  }
  preprocess::Spectrum spectrum = points.rows < points.cols
                                      ? preprocess::wide_spectrum(input, origin, options, device)
                                      : preprocess::spectrum_of(input, origin, options);
  const auto freedom = static_cast<double>(points.rows - 1);
  fit.total_variance = spectrum.trace / freedom;
  fit.components = std::move(spectrum.vectors);
  for (std::size_t j = 0; j < spectrum.values.size(); ++j) {
    preprocess::fix_sign(std::span(fit.components).subspan(j * points.cols, points.cols));
    const double variance = spectrum.values[j] / freedom;
    fit.explained_variance.push_back(variance);
    // Whitening must not enlarge rounding errors.
    fit.scale.push_back(options.whiten && spectrum.is_resolved(j) ? std::sqrt(variance) : 1.0);
  }
  return fit;
}

}  // namespace warpmeans
