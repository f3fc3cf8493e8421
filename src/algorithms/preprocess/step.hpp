#pragma once

#include "warpmeans/steps.hpp"

namespace warpmeans::preprocess {

/// The step's name in files and messages.
const char* kind_of(const Step& step);

/// Throws InvalidArgument unless the parameters agree in size and are in range.
void check_step(const Step& step);

}  // namespace warpmeans::preprocess
