// Sampling that cannot lose rare far rows.
//
// A draw by weight misses a few rows that hold much of the inertia, or that have a small cluster to
// themselves. A coreset starts from a rough solution and sets the centers of its small clusters
// aside. Rows far from the other centers are drawn by their share of the inertia, the rest by
// weight, and each counts for the inverse of its chance. So the inertia of any centers is estimated
// without bias, and a row that matters by itself is always there.
#pragma once

#include <cstdint>

#include "algorithms/lloyd/lloyd.hpp"
#include "data/sample.hpp"

namespace warpmeans::core {

/// `count` rows, up to a quarter as many far ones, and about 32 from each small cluster. If the
/// figures of `rough` show neither a small cluster nor far rows, this is `draw_sample` and takes no
/// pass.
Sample draw_coreset(Dataset& data, const Solution& rough, std::uint64_t key, std::int64_t count);

/// The far rows that such a coreset has whatever its key, ascending.
RowList certain_rows(Dataset& data, const Solution& rough, std::int64_t count);

}  // namespace warpmeans::core
