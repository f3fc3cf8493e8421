#pragma once

#include <cstddef>
#include <memory>

#include "backends/backend.hpp"

namespace warpmeans::cpu {

std::unique_ptr<core::Block> make_block(core::Executor& executor, const AnyMatrix& values,
                                        Metric metric, std::size_t copy_bytes);

}  // namespace warpmeans::cpu
