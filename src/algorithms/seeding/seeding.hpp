// Choosing starting rows. The rows for k clusters are the first k of those for any larger number,
// so a sweep seeds once per restart and each of its models starts where `fit` would.
#pragma once

#include <cstdint>
#include <vector>

#include "data/batch.hpp"
#include "data/sample.hpp"
#include "warpmeans/fit.hpp"

namespace warpmeans::core {

/// What a stream of random numbers is for.
enum class Purpose : std::uint8_t {
  restart,
  first_rows,
  pool,
  candidates,
  silhouette,
  sample,
  search,
  reference,
  minibatch
};

std::uint64_t derive_key(std::uint64_t key, Purpose purpose, std::uint64_t index = 0);

struct SeedPlan {
  Init init;
  std::uint64_t seed;
  std::int32_t restarts;
  std::int32_t trials = SeedOptions{}.trials;
};

/// k rows for each restart.
std::vector<RowList> choose_seeds(Dataset& data, std::int32_t k, const SeedPlan& plan);

/// `centers`, and after them the rows that k-means++ adds to make k. There are fewer if every row
/// comes to sit on a center.
Centers extend_centers(Dataset& data, Centers centers, std::int32_t k, std::uint64_t key);

}  // namespace warpmeans::core
