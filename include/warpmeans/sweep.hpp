#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "warpmeans/error.hpp"
#include "warpmeans/fit.hpp"

namespace warpmeans {

enum class SilhouetteMode : std::uint8_t {
  /// Exact up to `exact_silhouette_rows` rows; above that, from `silhouette_sample_size` of them
  /// and the far ones.
  automatic,
  exact,
  none,
};

/// How far the clusters at the suggested k are groups: see docs/choosing-k.md.
enum class Strength : std::uint8_t {
  /// The clusters are slices of one cloud.
  none,
  /// There are signs of groups, but they overlap or the clusters do not match them.
  weak,
  /// The rows thin out between all neighboring clusters, and within none.
  clear,
};

inline constexpr std::int64_t exact_silhouette_rows = 20'000;
inline constexpr std::int64_t silhouette_sample_size = 2'048;

/// Fields that FitOptions also has mean the same here.
struct SweepOptions {
  std::int32_t k_min = 1;
  std::int32_t k_max = 12;
  /// Any list of k, in place of the range.
  std::vector<std::int32_t> ks{};
  std::uint64_t seed = 0;
  Init init = Init::kmeans_plusplus;
  std::int32_t n_init = 1;
  std::int32_t max_iter = 300;
  double tol = 1e-4;
  /// Refinement also starts each k from its neighbors.
  bool refine = true;
  /// Silhouettes count each row of positive weight once.
  SilhouetteMode silhouette = SilhouetteMode::automatic;
  /// Whether to check the elbows against a sample of the rows, which `Sweep::strength` and
  /// `range_too_short` need. Otherwise the highest `elbow` is suggested.
  bool strength = true;
  Metric metric = Metric::euclidean;
  Weights weights{};
  std::size_t memory_limit = 0;
  ProgressCallback progress{};
};

template <class Real>
struct SweepModel : Model<Real> {
  /// NaN if switched off, or undefined: fewer than 2 clusters hold rows, or each row is alone.
  double silhouette = std::numeric_limits<double>::quiet_NaN();
  bool silhouette_estimated = false;
  double silhouette_standard_error = 0;
  /// The share of the rows' variance that the clusters account for, from 0 to 1.
  double explained_variance = 0;
  /// Of this model's labels, with the rows' weights. NaN where a silhouette is undefined.
  double calinski_harabasz = std::numeric_limits<double>::quiet_NaN();
  double davies_bouldin = std::numeric_limits<double>::quiet_NaN();
  /// How many times steeper the log-log curve is before this k than after it. NaN where k cannot
  /// be judged, as at the ends of the range or with an empty cluster: see docs/choosing-k.md.
  double elbow = std::numeric_limits<double>::quiet_NaN();
};

template <class Real>
struct Sweep {
  /// By ascending k. The inertia never rises.
  std::vector<SweepModel<Real>> models;
  /// The k that best matches the groups, if any k has an `elbow`. `strength` says whether to
  /// believe it.
  std::optional<std::int32_t> suggested_k;
  /// At most two more k worth a look, best first.
  std::vector<std::int32_t> alternatives;
  /// Nothing if it was switched off or no k is suggested.
  std::optional<Strength> strength;
  /// There may be more groups than the last k.
  bool range_too_short = false;

  [[nodiscard]] const SweepModel<Real>& at(std::int32_t k) const {
    const auto found =
        std::find_if(begin(), end(), [k](const auto& model) { return model.k == k; });
    if (found == end()) {
      throw InvalidArgument("k", "= " + std::to_string(k) + " was not part of this sweep");
    }
    return *found;
  }

  [[nodiscard]] auto begin() const noexcept { return models.begin(); }
  [[nodiscard]] auto end() const noexcept { return models.end(); }
};

namespace detail {
template <class Real>
Sweep<Real> sweep(const AnyMatrix& points, const SweepOptions& options, const Device& device);
}  // namespace detail

/// Fits one model per k; all of them share each pass over the data. Blocks until they are ready.
template <Element T>
Sweep<RealOf<T>> sweep(MatrixView<T> points, const SweepOptions& options = {},
                       const Device& device = Device::best()) {
  return detail::sweep<RealOf<T>>(points, options, device);
}

}  // namespace warpmeans
