#include "backends/reference/reference.hpp"
#include "kernels/common/distance.hpp"

namespace warpmeans::reference {
namespace {

void panel_distances(const double* panel, int cols, const double* centers, int count, double* out) {
  for (std::int64_t center = 0; center < count; ++center) {
    for (int row = 0; row < panel_height; ++row) {
      *out++ = squared_distance(TypedRow<double>{panel + row, panel_height, 1},
                                centers + center * round_up(cols, distance_lanes), cols);
    }
  }
}

/// An entry right of the diagonal block also stands for its mirror image, which adds at its row.
void update_and_multiply(const SymmetricPass& pass, std::int64_t top, double* product) {
  for (std::int64_t row = top; row < top + symmetric_block; ++row) {
    for (std::int64_t col = top; col < pass.side; ++col) {
      double& entry = pass.matrix[row * pass.side + col];
      entry -= pass.v[row] * pass.w[col] + pass.w[row] * pass.v[col];
      product[col] += pass.next[row] * entry;
    }
    // The mirror images come after every four rows, each summed in `symmetric_block` lanes.
    for (std::int64_t done = row - 3; row % 4 == 3 && done <= row; ++done) {
      double dot = 0;
      for (std::int64_t lane = 0; lane < symmetric_block; ++lane) {
        double sum = 0;
        for (std::int64_t col = top + symmetric_block + lane; col < pass.side;
             col += symmetric_block) {
          sum += pass.next[col] * pass.matrix[done * pass.side + col];
        }
        dot += sum;
      }
      product[done] += dot;
    }
  }
}

void rotate_strip(std::span<const Rotation> rotations, double* strip) {
  for (std::size_t i = rotations.size(); i-- > 0;) {
    const auto [cosine, sine] = rotations[i];
    for (double* entry = strip + i * strip_width; entry < strip + (i + 1) * strip_width; ++entry) {
      const double later = entry[strip_width];
      entry[strip_width] = sine * *entry + cosine * later;
      *entry = cosine * *entry - sine * later;
    }
  }
}

void reflect_strip(std::span<const double> v, double* strip) {
  for (double* vector = strip; vector < strip + strip_width; ++vector) {
    double dot = 0;
    for (std::size_t i = 0; i < v.size(); ++i) dot += v[i] * vector[i * strip_width];
    for (std::size_t i = 0; i < v.size(); ++i) vector[i * strip_width] -= v[i] * dot;
  }
}

}  // namespace

HostKernels host_kernels() {
  return {panel_distances, update_and_multiply, rotate_strip, reflect_strip};
}

}  // namespace warpmeans::reference
