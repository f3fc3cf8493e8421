#pragma once

#include <memory>

#include "backends/cuda/assign/row_copies.hpp"
#include "backends/scorer.hpp"

namespace warpmeans::cuda {

/// For labels in either memory space. Measuring distances drops the float16 copy of the rows, since
/// a batch that has its labels screens no more.
std::unique_ptr<core::Scorer> make_scorer(const Context& context, RowCopies& copies);

}  // namespace warpmeans::cuda
