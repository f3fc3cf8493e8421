// The reference backend: plain serial loops that define every result.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "backends/backend.hpp"
#include "backends/columns.hpp"
#include "backends/scorer.hpp"

namespace warpmeans::reference {

struct Context {
  const Rows& rows;
  Metric metric;
  core::Memory& memory;
  core::Monitor& monitor;
};

struct Model {
  int k;
  core::Centers centers;
  Status status{};
  /// Its slabs of the updater's sums, if it iterates.
  std::int64_t* slabs = nullptr;
};

struct ModelSet final : core::ModelSet {
  ModelSet(const core::RowFormat& row_format, std::span<const core::Centers> starts)
      : format(row_format) {
    for (const core::Centers& start : starts) models.push_back({format.clusters_of(start), start});
  }

  std::unique_ptr<core::Updater> updater(std::int64_t rows) override;
  core::Centers centers(int model) override { return models[model].centers; }

  core::RowFormat format;
  std::vector<Model> models;
};

std::unique_ptr<core::Assigner> make_assigner(const Context& context, ModelSet& models,
                                              const core::AssignerPlan& plan);
std::unique_ptr<core::Scorer> make_scorer(const Context& context);
std::unique_ptr<core::Columns> make_columns(core::Executor& executor, const AnyMatrix& points);
HostKernels host_kernels();

/// Adds a row, times its weight and `sign`, to a cluster's slab.
void add_row(const Rows& rows, std::int64_t row, int sign, const SumTable& table,
             std::int64_t* slab);

/// `distances` holds each row's squared distance to its nearest seed.
core::RowList draw_pool(const Rows& rows, const SeedRound& round, const double* distances);

core::RowList run_seed_round(const Context& context, const SeedRound& round,
                             const double* distances);

}  // namespace warpmeans::reference
