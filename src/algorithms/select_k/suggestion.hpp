// The suggested k: the curve's elbows, checked against the valleys between clusters.
//
// A model is separated if all its borders are deep valleys, plausible if the shallower ones stand
// out together, and refuted if a border runs through dense rows or a cluster holds only outliers.
// The number of groups is the most that valleys set apart in any model. The suggestion is:
//
// 1. The highest elbow, if its model is plausible and has a cluster for every group.
// 2. Otherwise the model whose clusters are the groups, or the first that sets them all apart. A
//    later sharp elbow wins unless it is refuted, since groups may also touch.
// 3. Without groups, the highest elbow.
//
// Tables of noise are clustered only if the valleys leave the strength open. `./dev bench quality
// families noise known` measures the rule; its thresholds were set on data of those kinds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "algorithms/lloyd/lloyd.hpp"
#include "algorithms/select_k/elbow.hpp"
#include "warpmeans/sweep.hpp"

namespace warpmeans::core {

struct Suggestion {
  std::int32_t k;
  std::vector<std::int32_t> alternatives;
  std::optional<Strength> strength{};
  bool range_too_short = false;
};

/// From the curve alone. `ranking` has the points that may be suggested, best first, at least one.
Suggestion suggest_by_elbow(const Curve& curve, std::span<const std::size_t> ranking);

/// From the curve, which starts at k = 1, and the rows. `models` ascend by k.
Suggestion suggest_and_judge(Dataset& data, const Curve& curve,
                             std::span<const std::size_t> ranking, std::span<const Solution> models,
                             std::uint64_t seed);

}  // namespace warpmeans::core
