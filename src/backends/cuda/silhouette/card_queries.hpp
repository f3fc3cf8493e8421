// Silhouette queries that never leave the cards.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backends/cuda/platform/context.hpp"
#include "backends/scorer.hpp"
#include "runtime/ranks.hpp"

namespace warpmeans::cuda {

class CardQueries final : public core::QueryStore {
 public:
  /// `ranks` is null for a lone card. Otherwise their cards are linked, all call `load` together,
  /// and the context's rows start at `first_row`.
  CardQueries(const Context& context, const core::Ranks* ranks, std::int64_t first_row)
      : context_(context), ranks_(ranks), first_row_(first_row) {}

  Rows load(std::span<const std::int64_t> rows) override;
  std::vector<double> norms(Scaling scaling) override;

 private:
  const Context& context_;
  const core::Ranks* ranks_;
  std::int64_t first_row_;
  Buffer<double> values_;
  Rows queries_{};
};

}  // namespace warpmeans::cuda
