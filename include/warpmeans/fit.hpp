#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "warpmeans/buffer.hpp"
#include "warpmeans/device.hpp"
#include "warpmeans/metric.hpp"
#include "warpmeans/progress.hpp"
#include "warpmeans/view.hpp"

namespace warpmeans {

enum class Init : std::uint8_t {
  /// Greedy k-means++.
  kmeans_plusplus,
  /// Distinct rows, drawn in proportion to their weight.
  random_rows,
};

enum class StopReason : std::uint8_t {
  /// No center moved, so no label can change.
  converged,
  /// Every center moved less than `tol` allows.
  tolerance,
  max_iter,
};

struct FitOptions {
  /// Number of clusters. May be left at 0 when `centers` is given.
  std::int32_t k = 0;
  std::uint64_t seed = 0;
  Init init = Init::kmeans_plusplus;
  /// Starting centers, k x d, in place of `init` and `n_init`.
  AnyMatrix centers{};
  /// Restarts; the lowest inertia wins. They share each pass over the data.
  std::int32_t n_init = 1;
  std::int32_t max_iter = 300;
  /// Stop once each center's squared shift is at most tol / k of its squared distance to the
  /// nearest other center. 0 runs until no label changes.
  double tol = 1e-4;
  /// Once Lloyd has stopped, search for a lower inertia by adding and removing centers. A fit
  /// from given `centers`, or with a `max_iter` of 1, is never refined.
  bool refine = true;
  Metric metric = Metric::euclidean;
  Weights weights{};
  /// Most bytes of working memory, results aside. Rows that need more are streamed. On the host, 0
  /// stands for `available_memory()`, less the results; on a card, for its free memory.
  std::size_t memory_limit = 0;
  ProgressCallback progress{};
};

/// Centers and their figures.
template <class Real>
struct Model {
  std::int32_t k = 0;
  /// k x d, row-major, where the input lives. Unless centers were given, the cluster of largest
  /// weight is first, and equal ones are ordered by their centers.
  Buffer<Real> centers;
  /// Weighted sum of squared distances from each row to its nearest center.
  double inertia = 0;
  /// Of the winning restart, before refinement.
  std::int32_t iterations = 0;
  /// Of the Lloyd run that gave the centers.
  StopReason stop_reason = StopReason::converged;
  /// Rows of positive weight in each cluster.
  std::vector<std::int64_t> sizes;
};

template <class Real>
struct Fit : Model<Real> {
  /// Each row's nearest center, where the input lives.
  Buffer<std::int32_t> labels;
};

struct SeedOptions {
  std::int32_t k = 0;
  std::uint64_t seed = 0;
  /// Candidates tried for each seed. 1 is plain k-means++; `fit` uses the default.
  std::int32_t trials = 8;
  Metric metric = Metric::euclidean;
  Weights weights{};
  std::size_t memory_limit = 0;
  ProgressCallback progress{};
};

namespace detail {
template <class Real>
Fit<Real> fit(const AnyMatrix& points, const FitOptions& options, const Device& device);
}  // namespace detail

/// Clusters the rows of `points`. Blocks until the results are ready.
template <Element T>
Fit<RealOf<T>> fit(MatrixView<T> points, const FitOptions& options,
                   const Device& device = Device::best()) {
  return detail::fit<RealOf<T>>(points, options, device);
}

/// The indices of the k rows that greedy k-means++ picks: the start of `fit` with the same seed.
/// An index repeats only if there are fewer than k distinct rows. Blocks.
std::vector<std::int64_t> kmeans_plusplus(const AnyMatrix& points, const SeedOptions& options,
                                          const Device& device = Device::best());

}  // namespace warpmeans
