// The vectorized loops of a seeding round, for src/backends/cpu/seed/seeding.cpp.
#pragma once

#include <cstdint>

#include "kernels/common/rows.hpp"
#include "kernels/common/seed/seed_round.hpp"

namespace warpmeans::cpu {

/// Lists those of `count` rows from `first`, whose `distances` are given, that the round pools, and
/// returns their number.
int list_pooled(const Rows& rows, const SeedRound& round, const double* distances,
                std::int64_t first, int count, std::int32_t* pooled);

/// Adds a panel's gain from each of `trials` candidates, whose `offers` are 16 distances each.
void add_gains(const double* rates, const double* distances, const double* offers, int trials,
               std::int64_t* gains);

/// Lowers each distance to its offer, and counts the points that are left in each panel.
void adopt_offers(const double* rates, double* distances, const double* offers, std::int64_t panels,
                  std::int64_t* points);

}  // namespace warpmeans::cpu
