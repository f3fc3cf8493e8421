// The steps that have one implementation, on the host, whatever the device.
#pragma once

#include <cstdint>

#include "backends/columns.hpp"
#include "warpmeans/steps.hpp"

namespace warpmeans::preprocess {

// Like a backend's passes, these return the index of the first result at fault, or
// `core::no_fault`.

/// Throws InvalidData for a latitude beyond a pole.
std::int64_t place_on_sphere(const Rows& rows, const SphereStep& step, core::Monitor& monitor,
                             StepOutput output);

std::int64_t fill_from_nearest(const Rows& rows, const NearestFillStep& step,
                               core::Monitor& monitor, StepOutput output);

}  // namespace warpmeans::preprocess
