// Householder's two-sided update, and the back-transformation of a strip of eigenvectors.
#include "kernels/cpu/columns/eigen_steps.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/columns/eigen_steps.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpmeans::cpu::HWY_NAMESPACE {
namespace {

constexpr int lanes = std::clamp<int>(HWY_MAX_BYTES / sizeof(double), 2, symmetric_block);
typedef double Vector  // NOLINT(modernize-use-using): GCC would drop the attributes
    __attribute__((vector_size(lanes * sizeof(double)), may_alias));

HWY_INLINE Vector& vector_at(double* first) { return *reinterpret_cast<Vector*>(first); }
HWY_INLINE const Vector& vector_at(const double* first) {
  return *reinterpret_cast<const Vector*>(first);
}

/// The rows that share each load of the four vectors.
constexpr int pass_rows = 4;

/// Columns `first` up to `end` of the rows from `row`. An entry adds to the product at its column,
/// and if `mirrored`, stands for its mirror image too, which adds at its row.
template <bool mirrored>
HWY_INLINE void pass_over(const SymmetricPass& pass, std::int64_t row, std::int64_t first,
                          std::int64_t end, double* product) {
  const auto [matrix, side, v, w, next] = pass;
  double own_v[pass_rows];
  double own_w[pass_rows];
  double own_next[pass_rows];
  std::copy_n(v + row, pass_rows, own_v);
  std::copy_n(w + row, pass_rows, own_w);
  std::copy_n(next + row, pass_rows, own_next);
  Vector dots[pass_rows][symmetric_block / lanes] = {};
  for (std::int64_t col = first; col < end;) {
    for (int part = 0; part < symmetric_block / lanes; ++part, col += lanes) {
      const Vector col_v = vector_at(v + col);
      const Vector col_w = vector_at(w + col);
      const Vector col_next = vector_at(next + col);
      Vector sum = vector_at(product + col);
      for (int i = 0; i < pass_rows; ++i) {
        Vector& entry = vector_at(matrix + (row + i) * side + col);
        entry -= own_v[i] * col_w + own_w[i] * col_v;
        sum += own_next[i] * entry;
        if constexpr (mirrored) dots[i][part] += col_next * entry;
      }
      vector_at(product + col) = sum;
    }
  }
  for (int i = 0; i < pass_rows && mirrored; ++i) {
    double dot = 0;
    for (int j = 0; j < symmetric_block; ++j) dot += dots[i][j / lanes][j % lanes];
    product[row + i] += dot;
  }
}

void update_and_multiply(const SymmetricPass& pass, std::int64_t top, double* product) {
  for (std::int64_t row = top; row < top + symmetric_block; row += pass_rows) {
    pass_over<false>(pass, row, top, top + symmetric_block, product);
    pass_over<true>(pass, row, top + symmetric_block, pass.side, product);
  }
}

constexpr int strip_parts = strip_width / lanes;

void rotate_strip(std::span<const Rotation> rotations, double* strip) {
  double* entries = strip + rotations.size() * strip_width;
  Vector later[strip_parts];
  for (int j = 0; j < strip_parts; ++j) later[j] = vector_at(entries + j * lanes);
  for (std::size_t i = rotations.size(); i-- > 0; entries -= strip_width) {
    const auto [cosine, sine] = rotations[i];
    for (int j = 0; j < strip_parts; ++j) {
      const Vector earlier = vector_at(entries - strip_width + j * lanes);
      vector_at(entries + j * lanes) = sine * earlier + cosine * later[j];
      later[j] = cosine * earlier - sine * later[j];
    }
  }
  for (int j = 0; j < strip_parts; ++j) vector_at(entries + j * lanes) = later[j];
}

void reflect_strip(std::span<const double> v, double* strip) {
  Vector dots[strip_parts] = {};
  for (const double factor : v) {
    for (Vector& dot : dots) {
      dot += factor * vector_at(strip);
      strip += lanes;
    }
  }
  // Backward, to start with what is still in the cache.
  for (std::size_t i = v.size(); i-- > 0;) {
    const double factor = v[i];
    strip -= strip_width;
    for (int j = 0; j < strip_parts; ++j) vector_at(strip + j * lanes) -= factor * dots[j];
  }
}

}  // namespace
}  // namespace warpmeans::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmeans::cpu {

HWY_EXPORT(update_and_multiply);
HWY_EXPORT(rotate_strip);
HWY_EXPORT(reflect_strip);

void update_and_multiply(const SymmetricPass& pass, std::int64_t top, double* product) {
  HWY_DYNAMIC_DISPATCH(update_and_multiply)(pass, top, product);
}

void rotate_strip(std::span<const Rotation> rotations, double* strip) {
  HWY_DYNAMIC_DISPATCH(rotate_strip)(rotations, strip);
}

void reflect_strip(std::span<const double> v, double* strip) {
  HWY_DYNAMIC_DISPATCH(reflect_strip)(v, strip);
}

}  // namespace warpmeans::cpu
#endif
