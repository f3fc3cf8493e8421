// The PTX that nvcc has embedded in the program.
#pragma once

#include <vector>

#include "tests/emulator/ptx/syntax.hpp"

namespace warpmeans::emulator {

// One for each .cu file and each architecture.
std::vector<const ptx::Module*> embedded_modules();

}  // namespace warpmeans::emulator
