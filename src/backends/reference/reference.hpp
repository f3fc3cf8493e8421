// The reference backend: plain serial loops that define every result.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "backends/part.hpp"
#include "kernels/common/rows.hpp"

namespace warpmeans::reference {

struct Context {
  Rows rows;
  Metric metric;
  SumTable table;
  core::Memory& memory;
  core::Monitor& monitor;
};

std::unique_ptr<core::PartBatch> make_batch(const Context& context,
                                            std::vector<core::Centers> models);

/// Adds each row, times its weight, to its cluster's slab.
void add_sums(const Context& context, const std::int32_t* labels, std::int64_t* slabs);

void add_scatter(const Context& context, const std::int32_t* labels, const core::Centers& centers,
                 ScatterSums* sums);

/// `distances` holds each row's squared distance to its nearest seed.
core::RowList draw_pool(const Rows& rows, const SeedRound& round, const double* distances);

core::RowList run_seed_round(const Context& context, const SeedRound& round,
                             const double* distances);

core::SilhouetteSums silhouette(const Context& context, const core::Labeling& labeling,
                                std::span<const std::int64_t> sample);

void add_distances(const Context& context, const core::DistanceJob& job, std::span<double> sums);

}  // namespace warpmeans::reference
