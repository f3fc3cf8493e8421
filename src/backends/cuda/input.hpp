// Checks and reads the caller's matrices. Each function that returns values to the host blocks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/backend.hpp"
#include "backends/cuda/platform/context.hpp"

namespace warpmeans::cuda {

/// Loads a kernel that every fit runs onto the current card. That fails if the library holds no
/// code for the card, or only PTX that is too new for the driver.
cudaError_t load_first_kernel();

/// As `Block::load`. For cosine it fills `scales`.
core::ValueSurvey survey_points(const Context& context, bool trusted, Buffer<double>& scales);

core::WeightSurvey survey_weights(const Context& context, const Rows& weights);

/// What `Rows` points to. Either may be empty.
struct WeightedRows {
  Buffer<std::int32_t> positions;
  Buffer<double> weights;
};

WeightedRows keep_weighted_rows(const Context& context, const Rows& weights,
                                const WeightPlan& plan);

/// `read_rows` into the card's memory. Does not wait.
void gather_rows_into(const Context& context, const Rows& rows, std::span<const std::int64_t> list,
                      double* values);

core::Centers read_rows(const Context& context, const Rows& rows,
                        std::span<const std::int64_t> list);

/// Does not wait.
void copy_stored_rows(const Context& context, std::span<const std::int64_t> list,
                      std::byte* target);

core::RowList positions(const Context& context, std::span<const std::int64_t> list);

}  // namespace warpmeans::cuda
