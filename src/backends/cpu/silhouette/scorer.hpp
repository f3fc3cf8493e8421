#pragma once

#include <memory>

#include "backends/cpu/assign/coded_rows.hpp"
#include "backends/scorer.hpp"

namespace warpmeans::cpu {

/// For labels on the host. Measuring distances drops the codes of `coded`, if given, for their
/// memory.
std::unique_ptr<core::Scorer> make_scorer(const Context& context, Metric metric, CodedRows* coded);

}  // namespace warpmeans::cpu
