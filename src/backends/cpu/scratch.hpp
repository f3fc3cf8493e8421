#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/cpu/assign/screen.hpp"
#include "runtime/memory.hpp"

namespace warpmeans::cpu {

/// A Workspace for each worker, in one allocation.
class Scratch {
 public:
  Scratch(core::Memory& memory, int workers, int cols, int k);

  const Workspace& operator[](int worker) const { return workspaces_[worker]; }

  /// How many rows fit `Workspace::staged`: a multiple of 16.
  static int staged_rows(int cols);
  static constexpr int most_staged_rows = 256;

  static std::size_t bytes(int workers, int cols, int k);

  /// As many of `workers` as have their workspaces in a quarter of `budget` bytes, and at least
  /// one.
  static int affordable(int workers, std::size_t budget, int cols, int k);

 private:
  Buffer<std::byte> bytes_;
  std::vector<Workspace> workspaces_;
};

/// `size` float64 zeros for each of as many of `wanted` workers as fit, and for at least one.
class PlainScratch {
 public:
  PlainScratch(core::Memory& memory, std::int64_t wanted, std::int64_t size);

  [[nodiscard]] int workers() const { return workers_; }

  /// Aligned to 64 bytes.
  double* operator[](int worker) { return &values_[worker * stride_]; }

 private:
  std::int64_t stride_;
  int workers_;
  Buffer<double> values_;
};

}  // namespace warpmeans::cpu
