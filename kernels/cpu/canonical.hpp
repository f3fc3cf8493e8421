// The canonical distance, vectorized along the columns of one row or across the rows of a panel.
// `stride` is the padded number of columns.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/cpu/assign/screen.hpp"

namespace warpmeans::cpu {

double pair_distance(const double* a, const double* b, std::int64_t stride);

/// out[i] is the distance from rows[i] to centers[i].
void pair_distances(const double* const* rows, const double* const* centers, int count,
                    std::int64_t stride, double* out);

/// out[i] is the distance from staged row i to center labels[i].
void own_distances(const double* staged, const std::int32_t* labels, int count,
                   const double* centers, std::int64_t stride, double* out);

/// out[16 * j + lane] is the distance from that row of a panel's columns to center j.
/// `columns` is aligned to 64 bytes.
void panel_distances(const double* columns, int cols, const double* centers, int count,
                     double* out);

/// Measures a panel's columns against each survivor, and gives a row to the survivors of that row
/// that are nearer than `distances` says. If `lower` is given, writes the distances there, times
/// `squared_scale`.
void panel_nearest(const double* columns, int cols, std::span<const Survivor> survivors,
                   const double* centers, std::int32_t* labels, double* distances,
                   double squared_scale, float* lower);

void take_roots(double* values, int count);

/// `unit_scale` of a staged row.
double staged_unit_scale(const double* staged, std::int64_t stride);

}  // namespace warpmeans::cpu
