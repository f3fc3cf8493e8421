// Lets a test stand between the library and every call of the emulator's runtime.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <string_view>

namespace warpmeans::emulator {

// `call` is the signature of the emulator's function, and `perform` does the function's work.
// It runs under the runtime's mutex, and returns what the caller is to see.
using Interceptor =
    std::function<cudaError_t(std::string_view call, const std::function<cudaError_t()>& perform)>;

extern Interceptor interceptor;

}  // namespace warpmeans::emulator
