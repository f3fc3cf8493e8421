#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "backends/cuda/assign/row_copies.hpp"
#include "backends/cuda/model_set.hpp"

namespace warpmeans::cuda {

/// The memory that one model takes while it iterates on `rows` rows.
std::size_t model_bytes(const core::RowFormat& format, std::int64_t rows, int k);

/// Drops the float16 copy of the rows if the assigner would not fit beside it.
std::unique_ptr<core::Assigner> make_assigner(const Context& context, RowCopies& copies,
                                              const ModelSet& models,
                                              const core::AssignerPlan& plan);

/// Queues the labeling of every row into `labels`, on the card.
void predict(const Context& context, const ModelSet& model, std::int32_t* labels);

}  // namespace warpmeans::cuda
