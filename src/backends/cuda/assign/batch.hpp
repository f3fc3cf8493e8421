#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "backends/cuda/assign/row_copies.hpp"
#include "backends/cuda/platform/context.hpp"
#include "backends/part.hpp"

namespace warpmeans::cuda {

/// The memory that a batch takes for one model that iterates.
std::size_t model_bytes(const Rows& rows, int k, SumLayout layout);

/// `layout` holds every weighted value, and every weight. Drops the float16 copy of the rows if
/// the batch would not fit beside it.
std::unique_ptr<core::PartBatch> make_batch(const Context& context, RowCopies& copies,
                                            SumLayout layout, const SumTable& table,
                                            std::span<const core::Centers> models);

/// Queues the labeling of every row into `labels`, on the card.
void predict(const Context& context, RowCopies& copies, const core::Centers& centers,
             std::int32_t* labels);

}  // namespace warpmeans::cuda
