// The vectorized loops of `Eigenproblem`, in src/algorithms/preprocess. Every instruction set gives
// the same bits. Arrays are aligned to 64 bytes.
#pragma once

#include <cstdint>
#include <span>

namespace warpmeans::cpu {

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

/// The share of the pass that falls to the block of rows from `top`.
void update_and_multiply(const SymmetricPass& pass, std::int64_t top, double* product);

/// A strip holds this many vectors side by side: first all their entries 0, then 1, and so on.
inline constexpr int strip_width = 32;

struct Rotation {
  double cosine;
  double sine;
};

/// Turns entries i and i + 1 of each vector by rotations[i], from the last i to the first.
void rotate_strip(std::span<const Rotation> rotations, double* strip);

/// x -= v (v' x) for each vector x. `v` need not be aligned.
void reflect_strip(std::span<const double> v, double* strip);

}  // namespace warpmeans::cpu
