// Noticing rows that lie far from every center, and giving them centers.
//
// Splitting a cluster does not set a far row apart: the row is too light to draw a center away
// from the rest. So such rows need a move of their own.
#pragma once

#include <optional>
#include <span>

#include "algorithms/lloyd/lloyd.hpp"

namespace warpmeans::core {

/// A full fit attends to far rows that hold this share of the inertia.
inline constexpr double notable_share = 0.003;

double total_weight(std::span<const Scatter> clusters);
double total_inertia(std::span<const Scatter> clusters);

/// Whether far rows may hold more than `share` of the inertia. It takes no pass.
bool may_have_far_rows(std::span<const Scatter> clusters, double share = notable_share);

/// A start in which far rows have centers that unions of clusters have freed, if that saves more
/// than `share` of the inertia. `batch` is finished, and its first model has the centers of `from`.
std::optional<Centers> seat_far_rows(Dataset& data, Batch& batch, const Solution& from,
                                     double share = notable_share);

}  // namespace warpmeans::core
