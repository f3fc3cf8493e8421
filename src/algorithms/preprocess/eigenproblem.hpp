// The symmetric eigensolver behind `fit_pca`. No library keeps its promises: a call of Eigen's
// dense solver or of LAPACK cannot be canceled, and may take minutes. Eigen's is also serial and
// slower even on one thread, and an optimized LAPACK's bits depend on the CPU and the threads.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backends/backend.hpp"

namespace warpmeans::preprocess {

/// The eigenvalues of a symmetric matrix, and as many of its eigenvectors as are then asked for.
/// The bits depend on neither the instruction set nor the number of threads.
class Eigenproblem {
 public:
  /// Reads the diagonal and what is above it of the finite, row-major `matrix`. Throws InvalidData
  /// if the iteration fails.
  Eigenproblem(std::vector<double> matrix, std::int64_t size, core::Backend& backend);

  /// Falling.
  [[nodiscard]] const std::vector<double>& values() const { return values_; }

  /// The unit eigenvectors of the first `count` values, as rows.
  [[nodiscard]] std::vector<double> vectors(std::int64_t count);

 private:
  /// One QR step: a rotation for each of some neighboring pairs of rows.
  struct Sweep {
    std::int64_t first;
    std::vector<Rotation> rotations;
  };

  Buffer<double> zeros(std::int64_t count);
  void tridiagonalize();
  void diagonalize();
  void sweep(std::int64_t first, std::int64_t last);

  /// The part of a row right of the diagonal. In the end it holds that row's reflector.
  std::span<double> tail(std::int64_t row) {
    return {matrix_.data() + row * (side_ + 1) + 1, static_cast<std::size_t>(size_ - row - 1)};
  }

  std::int64_t size_;
  /// With padding.
  std::int64_t side_;
  core::Monitor& monitor_;
  core::ThreadPool& threads_;
  HostKernels kernels_;
  core::Memory memory_;
  Buffer<double> matrix_;
  std::vector<double> diagonal_;
  std::vector<double> off_diagonal_;
  std::vector<Sweep> sweeps_;
  std::vector<double> values_;
  /// Where each value lies on the diagonal.
  std::vector<std::int64_t> places_;
};

}  // namespace warpmeans::preprocess
