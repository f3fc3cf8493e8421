// The inner loops of the two algorithms that work on the host whatever the device: Hartigan's
// method and the eigensolver. The reference's and the CPU's give the same bits. Arrays are aligned
// to 64 bytes.
#pragma once

#include <cstdint>
#include <span>

namespace warpmeans {

inline constexpr int panel_height = 16;

/// A symmetric matrix is padded to whole blocks, and holds those on and above its diagonal.
inline constexpr int symmetric_block = 8;

/// One pass over a symmetric matrix A: A -= v w' + w v', and then product += A next.
struct SymmetricPass {
  double* matrix;
  std::int64_t side;
  const double* v;
  const double* w;
  const double* next;
};

/// A strip holds this many vectors side by side: first all their entries 0, then 1, and so on.
inline constexpr int strip_width = 32;

struct Rotation {
  double cosine;
  double sine;
};

struct HostKernels {
  /// out[16 j + i] is the canonical distance from row i of a column-major panel to center j.
  /// Centers are padded with zeros to a multiple of 8 columns.
  void (*panel_distances)(const double* panel, int cols, const double* centers, int count,
                          double* out);

  /// The share of the pass that falls to the block of rows from `top`.
  void (*update_and_multiply)(const SymmetricPass& pass, std::int64_t top, double* product);

  /// Turns entries i and i + 1 of each vector by rotations[i], from the last i to the first.
  void (*rotate_strip)(std::span<const Rotation> rotations, double* strip);

  /// x -= v (v' x) for each vector x. `v` need not be aligned.
  void (*reflect_strip)(std::span<const double> v, double* strip);
};

}  // namespace warpmeans
