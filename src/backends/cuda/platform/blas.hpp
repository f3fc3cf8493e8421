// The one product that is left to cuBLAS. That library is large, so it is loaded on first use.
#pragma once

#include <cstddef>
#include <memory>

#include "backends/cuda/platform/context.hpp"

namespace warpmeans::cuda {

/// cuBLAS on the context's stream, with its workspace from the call's memory.
class Blas {
 public:
  /// Throws DeviceError if the library is not installed.
  explicit Blas(const Context& context);
  ~Blas();

  /// Queues sums += transpose(rows) * rows. Both are dense: count x cols, and cols x cols.
  void add_outer_products(const double* rows, int count, int cols, double* sums);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace warpmeans::cuda
