// k-means from small batches of rows, for very large k and for rows that arrive in chunks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "warpmeans/device.hpp"
#include "warpmeans/fit.hpp"
#include "warpmeans/metric.hpp"
#include "warpmeans/progress.hpp"
#include "warpmeans/source.hpp"
#include "warpmeans/view.hpp"

namespace warpmeans {

struct MiniBatchOptions {
  /// Number of clusters. May be left at 0 when `centers` or a started state gives it.
  std::int32_t k = 0;
  std::uint64_t seed = 0;
  Init init = Init::kmeans_plusplus;
  /// Starting centers, k x d, in place of `init` and `n_init`.
  AnyMatrix centers{};
  /// Starts to choose among, by their inertia on the rows that they were drawn from.
  std::int32_t n_init = 1;
  /// Rows that a start is drawn from; at least k are. 0 chooses by k.
  std::int64_t init_size = 0;
  /// Rows in a batch, about: a pass is divided evenly. 0 chooses by k and the number of rows.
  std::int64_t batch_size = 0;
  /// Most passes over the rows. 0 makes three, or fewer if there are very many rows per cluster.
  std::int32_t max_iter = 0;
  /// Finish once a step moves no center by more than `tol` of its cluster's mean squared distance,
  /// in squares. 0 never does.
  double tol = 0;
  /// Cut a fit short of `max_iter`, though not of the default length, once the smoothed inertia of
  /// the batches has not fallen for this many steps. 0 never does.
  std::int32_t max_no_improvement = 10;
  /// A center is moved to a crowded cluster if giving up its place costs less than this share of
  /// what a typical center's would. 0 moves none, not even to far rows or to a stream's new groups.
  double reassignment_ratio = 0.2;
  /// If false, no labels are returned, and `partial_fit` also leaves out the inertia and the sizes.
  bool compute_labels = true;
  Metric metric = Metric::euclidean;
  Weights weights{};
  /// As for `fit`.
  std::size_t memory_limit = 0;
  ProgressCallback progress{};
};

/// All that `partial_fit` remembers, on the host. It can be saved, and continued on any device.
/// The default state has seen nothing.
struct MiniBatchState {
  /// k x d moving averages of the rows. The centers are these, scaled to unit length for cosine and
  /// rounded to the output type. They may be edited between calls.
  std::vector<double> means;
  /// For each cluster: the weight of its rows, and their mean squared distance from the center that
  /// they met.
  std::vector<double> weights;
  std::vector<double> spreads;
  /// Rows visited and batches taken.
  std::int64_t rows = 0;
  std::int64_t steps = 0;
  /// For each cluster: the part of its spread that is due to rows unlike its earlier ones. Empty
  /// stands for zeros.
  std::vector<double> drifts{};

  bool operator==(const MiniBatchState&) const = default;
};

/// `iterations` counts passes, rounded up. Clusters are in no particular order.
template <class Real>
struct MiniBatchFit : Fit<Real> {
  /// Where `partial_fit` can go on from.
  MiniBatchState state;
};

namespace detail {
template <class Real>
MiniBatchFit<Real> minibatch_fit(const AnyMatrix& points, const MiniBatchOptions& options,
                                 const Device& device);
template <class Real>
Fit<Real> partial_fit(MiniBatchState& state, const AnyMatrix& points,
                      const MiniBatchOptions& options, const Device& device);
}  // namespace detail

/// Clusters the rows of `points`, a MatrixView or a RowSource, in a few passes. The labels and the
/// inertia are exact for the returned centers. If one batch holds all rows, the steps are Lloyd's
/// and `tol` is that of `fit`. Blocks until the results are ready.
template <template <class> class Points, Element T>
MiniBatchFit<RealOf<T>> minibatch_fit(const Points<T>& points, const MiniBatchOptions& options,
                                      const Device& device = Device::best()) {
  return detail::minibatch_fit<RealOf<T>>(points, options, device);
}

/// Advances `state` by one pass over a chunk of rows, and returns the new centers with the chunk's
/// labels and inertia. The first chunk seeds the centers, so it needs k rows unless they are given.
/// Chunks may come in any order. `max_iter`, `tol` and `max_no_improvement` play no part. A call
/// that throws leaves `state` as it was. Blocks.
template <template <class> class Points, Element T>
Fit<RealOf<T>> partial_fit(MiniBatchState& state, const Points<T>& points,
                           const MiniBatchOptions& options, const Device& device = Device::best()) {
  return detail::partial_fit<RealOf<T>>(state, points, options, device);
}

}  // namespace warpmeans
