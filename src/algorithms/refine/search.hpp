// Local search over the minima that a descent reaches.
//
// Each round adds centers where the inertia is high, descends, removes as many where they are
// missed least, and descends again (after Fritzke's breathing k-means). In a sweep, some rounds
// start each k from its neighbors instead. All models take each step together.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "algorithms/lloyd/lloyd.hpp"

namespace warpmeans::core {

/// Descends from each start, for at most so many passes over the rows.
using Descent = std::function<std::vector<Solution>(std::vector<Centers>, std::int32_t passes)>;

struct Pace {
  /// A model rests after patience + per_k_squared * k^2 rounds in a row without a gain.
  std::int64_t patience;
  std::int64_t per_k_squared;
  /// Passes of the descent with added centers, and of the one that ends a round.
  std::int32_t growing_passes;
  std::int32_t passes;
};

struct SearchPlan {
  std::uint64_t key;
  std::int32_t rounds;
  Pace pace;
};

/// Replaces each of `best`, which is ordered by k, by the lowest solution found from it. Returns
/// which of them changed. `after_round` is called after each round.
std::vector<bool> search(Dataset& data, const Descent& descent, const SearchPlan& plan,
                         std::vector<Solution>& best, const std::function<void()>& after_round);

}  // namespace warpmeans::core
