#pragma once

#include <memory>

#include "backends/cpu/assign/coded_rows.hpp"
#include "backends/cpu/model_set.hpp"

namespace warpmeans::cpu {

/// `rows` are the block's, or null for a single pass, which encodes the rows as it goes.
std::unique_ptr<core::Assigner> make_assigner(const Context& context, CodedRows* rows,
                                              ModelSet& models, const core::AssignerPlan& plan);

/// One pass that writes straight to the caller's `labels`.
void predict(const Context& context, Model& model, std::int32_t* labels);

}  // namespace warpmeans::cpu
