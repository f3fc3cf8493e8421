#include "algorithms/select_k/elbow.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <string>
#include <utility>

#include "data/dataset.hpp"
#include "kernels/common/portable.hpp"
#include "warpmeans/elbow.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans {
namespace core {

Curve::Curve(std::vector<std::int32_t> ks, const std::vector<double>& inertias)
    : ks_(std::move(ks)),
      drops_(inertias.size()),
      exact_(std::ranges::find(inertias, 0.0) - inertias.begin()) {
  for (std::size_t i = 1; i < inertias.size() && exact_ > 0; ++i) {
    // The floor makes the fall to an exact fit very steep, but finite.
    const double share = std::clamp(inertias[i] / inertias.front(), 0x1p-1000, 1.0);
    drops_[i] = std::max(drops_[i - 1], -portable_log(share));
  }
}

double Curve::slope(std::size_t from, std::size_t to) const {
  return (drops_[to] - drops_[from]) / portable_log(static_cast<double>(ks_[to]) / ks_[from]);
}

double Curve::elbow(std::size_t i) const {
  if (i == 0 || i > exact_ || (i < exact_ && i + 1 == ks_.size())) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  const double before = slope(i - 1, i);
  // Where the curve is all but flat, the ratio of two tiny slopes would be noise.
  const double damping = 0.02 * slope(0, i) + 0x1p-40;
  // After an exact fit the curve is flat, whether or not the range goes on.
  if (i == exact_) return (before + damping) / damping;
  // One flat step between steep ones is no elbow, so the step after it counts too. Past the end of
  // the range, that step is taken to be as steep as the one before the point.
  const double next = slope(i, i + 1);
  const double onward =
      i + elbow_reach < ks_.size() ? slope(i, i + elbow_reach) : (next + before) / 2;
  const double after = (next + onward) / 2;
  return (before + damping) / (after + damping);
}

std::vector<std::size_t> Curve::ranking() const {
  std::vector<std::size_t> points;
  for (std::size_t i = 0; i < ks_.size(); ++i) {
    if (!std::isnan(elbow(i))) points.push_back(i);
  }
  std::ranges::stable_sort(points, std::greater{}, [&](std::size_t i) { return elbow(i); });
  return points;
}

}  // namespace core

std::optional<std::int32_t> find_elbow(std::span<const std::int32_t> ks,
                                       std::span<const double> inertias) {
  if (inertias.size() != ks.size()) {
    throw InvalidArgument("inertias", "must have one value per k, but there are " +
                                          std::to_string(inertias.size()) + " for " +
                                          std::to_string(ks.size()));
  }
  for (std::size_t i = 0; i < ks.size(); ++i) {
    if (ks[i] <= (i > 0 ? ks[i - 1] : 0))
      throw InvalidArgument("ks", "must be positive and ascending");
    if (!std::isfinite(inertias[i]) || inertias[i] < 0) {
      throw InvalidArgument("inertias", "must be finite and not negative, unlike that of k = " +
                                            std::to_string(ks[i]));
    }
  }
  if (ks.empty()) return std::nullopt;
  const core::DefaultFloatModes float_modes;
  const core::Curve curve({ks.begin(), ks.end()}, {inertias.begin(), inertias.end()});
  const std::vector<std::size_t> ranking = curve.ranking();
  if (ranking.empty() || curve.elbow(ranking.front()) < core::least_bend) return std::nullopt;
  return ks[ranking.front()];
}

}  // namespace warpmeans
