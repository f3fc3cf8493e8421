#pragma once

#include <memory>

#include "backends/cuda/plan.hpp"
#include "backends/part.hpp"

namespace warpmeans::cuda {

/// `core::make_cuda_backend` with a plan of one's own choosing.
std::unique_ptr<core::PartBackend> make_backend(const core::Task& task, const Plan& plan);

}  // namespace warpmeans::cuda
