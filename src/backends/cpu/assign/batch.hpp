#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/assign/coded_rows.hpp"
#include "backends/cpu/context.hpp"
#include "backends/part.hpp"

namespace warpmeans::cpu {

/// `context` and `rows` outlive the batch.
std::unique_ptr<core::PartBatch> make_batch(const Context& context, CodedRows& rows,
                                            const std::vector<core::Centers>& models);

}  // namespace warpmeans::cpu
