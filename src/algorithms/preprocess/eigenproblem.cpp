// Householder reflections make the matrix tridiagonal, and QR steps with Wilkinson's shift make it
// diagonal. Both are recorded and not multiplied out: an eigenvector is a unit vector taken back
// through them. So only those that are wanted are paid for, and threads share nothing.
#include "algorithms/preprocess/eigenproblem.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/common/portable.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans::preprocess {
namespace {

/// The matrix is scaled to entries near 1, whose rounding is far above this.
constexpr double negligible = 0x1p-60;

/// Two or three QR steps for each value are usual.
constexpr std::int64_t most_sweeps_per_value = 30;

double dot(std::span<const double> a, const double* b) {
  return std::transform_reduce(a.begin(), a.end(), b, 0.0);
}

/// Replaces x by the v for which x - v (v' x) is zero but for its first entry, and returns that.
double make_reflector(std::span<double> x) {
  const double lead = x.front();
  const double rest = dot(x.subspan(1), x.data() + 1);
  if (rest < negligible * negligible) {
    std::ranges::fill(x, 0.0);
    return lead;
  }
  // The sign keeps the difference from canceling.
  const double image = -std::copysign(std::sqrt(lead * lead + rest), lead);
  x.front() -= image;
  const double scale = 1 / std::sqrt(-image * x.front());
  for (double& entry : x) entry *= scale;
  return image;
}

/// The rotation that turns (x, z) onto the first axis.
Rotation rotation_for(double x, double z) {
  if (x * x + z * z < 0x1p-900) {  // squares that underflow have lost their digits
    return z == 0 ? Rotation{1, 0} : rotation_for(x * 0x1p400, z * 0x1p400);
  }
  const double length = std::sqrt(x * x + z * z);
  return {x / length, z / length};
}

}  // namespace

Eigenproblem::Eigenproblem(std::vector<double> matrix, std::int64_t size, core::Backend& backend)
    : size_(size),
      side_(round_up(size, symmetric_block)),
      monitor_(backend.monitor()),
      threads_(backend.threads()),
      kernels_(backend.host_kernels()),
      memory_(core::host_allocator(), MemorySpace::host, nullptr),
      matrix_(zeros(side_ * side_)),
      diagonal_(size),
      off_diagonal_(size),
      places_(size) {
  double largest = 0x1p-1000;
  for (std::int64_t i = 0; i < size; ++i) {
    for (std::int64_t j = i; j < size; ++j) {
      largest = std::max(largest, std::fabs(matrix[i * size + j]));
    }
  }
  const double unit = power_of_two(-std::min(exponent_of(largest), 1000));
  for (std::int64_t i = 0; i < size; ++i) {
    for (std::int64_t j = i - i % symmetric_block; j < size; ++j) {
      matrix_[i * side_ + j] = unit * matrix[std::min(i, j) * size + std::max(i, j)];
    }
  }
  matrix = std::vector<double>();

  tridiagonalize();
  diagonalize();
  std::iota(places_.begin(), places_.end(), 0);
  std::ranges::sort(places_, {}, [&](std::int64_t at) { return std::pair(-diagonal_[at], at); });
  for (const std::int64_t place : places_) values_.push_back(diagonal_[place] / unit);
}

Buffer<double> Eigenproblem::zeros(std::int64_t count) {
  Buffer<double> buffer = memory_.take<double>(count);
  std::ranges::fill(buffer, 0.0);
  return buffer;
}

// Reflecting both sides of A by v gives A - v w' - w v', where w = A v - v (v' A v) / 2. One pass
// applies a row's reflection and takes the next row's A v. Finished rows have zeros in the vectors.
void Eigenproblem::tridiagonalize() {
  // Each part has a product of its own, so their number may not follow the threads.
  const std::int64_t parts = std::clamp<std::int64_t>(side_ / 128, 1, 32);
  Buffer<double> products = zeros(parts * side_);
  Buffer<double> v = zeros(side_);
  Buffer<double> w = zeros(side_);
  Buffer<double> next = zeros(side_);
  for (std::int64_t row = 0; row < size_; ++row) {
    double* entries = &matrix_[row * side_];
    for (std::int64_t j = row; j < size_; ++j) entries[j] -= v[row] * w[j] + w[row] * v[j];
    diagonal_[row] = entries[row];
    const std::int64_t first = row + 1;
    if (first == size_) return;
    off_diagonal_[row] = make_reflector(tail(row));
    v[row] = w[row] = next[row] = 0;
    std::ranges::copy(tail(row), &next[first]);

    const SymmetricPass pass{matrix_.data(), side_, v.data(), w.data(), next.data()};
    const auto left = static_cast<double>(size_ - row);
    threads_.run(parts, threads_.workers_for(4 * left * left),
                 [&](std::int64_t part, int /*worker*/) {
                   double* product = &products[part * side_];
                   std::fill(product + first, product + side_, 0.0);
                   for (std::int64_t top = part * symmetric_block; top < side_;
                        top += parts * symmetric_block) {
                     if (top + symmetric_block > first)
                       kernels_.update_and_multiply(pass, top, product);
                   }
                 });
    for (std::int64_t part = 1; part < parts; ++part) {
      for (std::int64_t j = first; j < size_; ++j) products[j] += products[part * side_ + j];
    }
    const double half = dot(tail(row), &products[first]) / 2;
    for (std::int64_t j = first; j < size_; ++j) w[j] = products[j] - half * next[j];
    std::swap(v, next);
  }
}

void Eigenproblem::diagonalize() {
  const auto joins_next = [&](std::int64_t i) {
    const double neighbors = std::fabs(diagonal_[i]) + std::fabs(diagonal_[i + 1]);
    return std::fabs(off_diagonal_[i]) > std::max(0x1p-53 * neighbors, negligible);
  };
  for (std::int64_t last = size_ - 1; last > 0;) {
    std::int64_t first = last;
    while (first > 0 && joins_next(first - 1)) --first;
    if (first > 0) off_diagonal_[first - 1] = 0;
    if (first == last) {
      --last;
    } else if (std::ssize(sweeps_) < most_sweeps_per_value * size_) {
      monitor_.poll();
      sweep(first, last);
    } else {
      throw InvalidData("the eigenvectors of the covariance did not converge");
    }
  }
}

void Eigenproblem::sweep(std::int64_t first, std::int64_t last) {
  // The shift is the eigenvalue of the last 2 x 2 block that is nearer to its last entry.
  const double half_gap = (diagonal_[last - 1] - diagonal_[last]) / 2;
  const double square = off_diagonal_[last - 1] * off_diagonal_[last - 1];
  const double root = std::copysign(std::sqrt(half_gap * half_gap + square), half_gap);
  const double shift = diagonal_[last] - square / (half_gap + root);

  // Each rotation leaves a bulge outside the three diagonals, which the next one moves down.
  std::vector<Rotation> rotations(last - first);
  double lead = diagonal_[first] - shift;
  double bulge = off_diagonal_[first];
  for (std::int64_t i = first; i < last; ++i) {
    const auto [cosine, sine] = rotations[i - first] = rotation_for(lead, bulge);
    if (i > first) off_diagonal_[i - 1] = cosine * lead + sine * bulge;
    const double mix = sine * (diagonal_[i + 1] - diagonal_[i]) + 2 * cosine * off_diagonal_[i];
    diagonal_[i] += sine * mix;
    diagonal_[i + 1] -= sine * mix;
    lead = off_diagonal_[i] = cosine * mix - off_diagonal_[i];
    bulge = sine * off_diagonal_[i + 1];
    off_diagonal_[i + 1] *= cosine;
  }
  sweeps_.push_back({first, std::move(rotations)});
}

std::vector<double> Eigenproblem::vectors(std::int64_t count) {
  constexpr int width = strip_width;
  const std::int64_t strips = divide_up(count, width);
  const auto operations = static_cast<double>(size_ * size_ * count);
  const auto workers =
      static_cast<int>(std::min<std::int64_t>(threads_.workers_for(operations), strips));
  Buffer<double> scratch = memory_.take<double>(workers * size_ * width);
  std::vector<double> rows(count * size_);
  threads_.run(strips, workers, [&](std::int64_t item, int worker) {
    const std::int64_t first = item * width;
    const std::int64_t used = std::min<std::int64_t>(width, count - first);
    double* strip = &scratch[worker * size_ * width];
    std::fill_n(strip, size_ * width, 0.0);
    for (std::int64_t j = 0; j < used; ++j) strip[places_[first + j] * width + j] = 1;
    for (auto step = sweeps_.rbegin(); step != sweeps_.rend(); ++step) {
      monitor_.poll();
      kernels_.rotate_strip(step->rotations, strip + step->first * width);
    }
    for (std::int64_t row = size_ - 2; row >= 0; --row) {
      monitor_.poll();
      kernels_.reflect_strip(tail(row), strip + (row + 1) * width);
    }
    for (std::int64_t j = 0; j < used; ++j) {
      for (std::int64_t i = 0; i < size_; ++i) rows[(first + j) * size_ + i] = strip[i * width + j];
    }
  });
  return rows;
}

}  // namespace warpmeans::preprocess
