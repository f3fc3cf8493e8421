// The suggested k: the curve's elbows, checked against the valleys between clusters.
// docs/choosing-k.md states the rule.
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
