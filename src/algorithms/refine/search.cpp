#include "algorithms/refine/search.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "algorithms/refine/reshape.hpp"
#include "kernels/common/random.hpp"

namespace warpmeans::core {
namespace {

/// One model's walk. It goes on from its last result, even a worse one, which lets it leave a
/// minimum by several steps, and lets a descent that was cut short continue in the next round.
struct Walk {
  Solution at;
  std::int32_t failures = 0;
};

/// How many centers a round adds. With many clusters, many are misplaced at first and few later.
/// With few, any number may be the one that helps.
std::int32_t depth(const Walk& walk, std::uint64_t key, std::int64_t rows) {
  const std::int32_t k = walk.at.k();
  const std::int32_t broad = std::min(longest_reshape, k / 8) >> std::min(walk.failures, 6);
  const auto narrow = static_cast<std::int32_t>(1 + key % std::min(k, 8));
  return static_cast<std::int32_t>(std::min<std::int64_t>(std::max(broad, narrow), rows - k));
}

/// The model that lends model `index` its start in this round: a near neighbor, or itself.
std::size_t lender(const std::vector<Solution>& best, std::size_t index, std::int32_t round) {
  const std::size_t other = round % 4 == 1 ? index - 1 : round % 4 == 2 ? index + 1 : index;
  if (other >= best.size()) return index;
  const std::int32_t reach = std::min({longest_reshape, best[index].k(), best[other].k()});
  return std::abs(best[index].k() - best[other].k()) <= reach ? other : index;
}

}  // namespace

std::vector<bool> search(Dataset& data, const Descent& descent, const SearchPlan& plan,
                         std::vector<Solution>& best, const std::function<void()>& after_round) {
  std::vector<Walk> walks;
  walks.reserve(best.size());
  for (const Solution& solution : best) walks.push_back({solution});
  std::vector<bool> changed(best.size());

  for (std::int32_t round = 0; round < plan.rounds; ++round) {
    const auto key_for = [&](std::size_t index, int use) {
      return random_bits(random_bits(random_bits(plan.key, round), best[index].k()), use);
    };
    std::vector<std::size_t> borrowing;
    std::vector<std::size_t> breathing;
    std::vector<Centers> starts;
    std::vector<Centers> grown;
    for (std::size_t index = 0; index < best.size(); ++index) {
      const Walk& walk = walks[index];
      const std::int32_t k = walk.at.k();
      const std::int64_t patience = plan.pace.patience + plan.pace.per_k_squared * k * k;
      // With a center for every row, the inertia is only rounding, and no center can be added.
      const bool exact = best[index].inertia == 0 || k >= data.rows();
      if (k == 1 || exact || walk.failures >= patience) continue;
      if (const std::size_t other = lender(best, index, round); other != index) {
        borrowing.push_back(index);
        starts.push_back(reshape(data, best[other], k, key_for(index, 0)));
      } else {
        breathing.push_back(index);
        const std::int32_t added = depth(walk, key_for(index, 1), data.rows());
        grown.push_back(reshape(data, walk.at, k + added, key_for(index, 0)));
      }
    }
    if (borrowing.empty() && breathing.empty()) break;

    std::vector<std::size_t> trying = std::move(borrowing);
    const std::vector<Solution> larger = descent(std::move(grown), plan.pace.growing_passes);
    for (std::size_t i = 0; i < larger.size(); ++i) {
      const std::size_t index = breathing[i];
      trying.push_back(index);
      starts.push_back(reshape(data, larger[i], best[index].k(), key_for(index, 2)));
    }
    std::vector<Solution> found = descent(std::move(starts), plan.pace.passes);

    for (std::size_t i = 0; i < found.size(); ++i) {
      const std::size_t index = trying[i];
      Walk& walk = walks[index];
      // Moving one center changes about 1/k of the inertia.
      const double unit = best[index].inertia / best[index].k();
      const double gain = best[index].inertia - found[i].inertia;
      walk.failures = gain > 0.005 * unit ? 0 : walk.failures + 1;
      if (gain > 0x1p-30 * unit) {
        best[index] = found[i];
        changed[index] = true;
      }
      walk.at = std::move(found[i]);
    }
    after_round();
  }
  return changed;
}

}  // namespace warpmeans::core
