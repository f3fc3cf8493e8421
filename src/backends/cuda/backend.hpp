#pragma once

#include <memory>

#include "backends/backend.hpp"
#include "backends/cuda/plan.hpp"

namespace warpmeans::cuda {

/// `core::make_cuda_backend` with a plan of one's own choosing.
std::unique_ptr<core::Backend> make_backend(const core::Task& task, const Plan& plan);

}  // namespace warpmeans::cuda
