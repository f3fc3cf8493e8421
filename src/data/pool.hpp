#pragma once

#include "data/parts.hpp"

namespace warpmeans::core {

/// Called on all ranks: runs `round` on a copy of the rows that it has pooled, and returns those
/// that it adopts.
core::RowList run_seed_round(Parts& parts, const core::RowList& pool, const core::Centers& seeds,
                             SeedRound round);

}  // namespace warpmeans::core
