#pragma once

#include <memory>

#include "data/placement.hpp"

namespace warpmeans::core {

/// A backend for rows that are streamed, spread over ranks, or both. With a communicator, all ranks
/// make it and each of its calls together.
std::unique_ptr<core::Backend> make_backend(const core::Task& task,
                                            const core::Placement& placement);

}  // namespace warpmeans::core
