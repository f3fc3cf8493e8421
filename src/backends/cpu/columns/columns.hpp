#pragma once

#include <memory>

#include "backends/columns.hpp"

namespace warpmeans::cpu {

std::unique_ptr<core::Columns> make_columns(core::Executor& executor, const AnyMatrix& points);

}  // namespace warpmeans::cpu
