#include <algorithm>
#include <cmath>

#include "card.hpp"
#include "counting_allocator.hpp"
#include "cublas.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/ptx.cuh"

namespace warpmeans::bench::baseline {
namespace {

constexpr int warp_size = 32;
constexpr int block_size = 256;
constexpr unsigned all_lanes = 0xffffffffU;
// Products are made for 256 MiB at a time.
constexpr std::int64_t chunk_products = std::int64_t{1} << 26;

__device__ std::int64_t thread_index() {
  return (std::int64_t{blockIdx.x} * blockDim.x) + threadIdx.x;
}

template <class... Parameters>
void run(void (*kernel)(Parameters...), std::int64_t threads, auto... arguments) {
  const auto blocks = static_cast<unsigned>((threads + block_size - 1) / block_size);
  check(cuda::launch(kernel, blocks, block_size, 0, nullptr, arguments...));
}

/// A warp per row.
__global__ void squared_norms(float* norms, const float* rows, std::int64_t n, int d) {
  const std::int64_t row = thread_index() / warp_size;
  const int lane = static_cast<int>(threadIdx.x % warp_size);
  if (row >= n) return;
  float sum = 0;
  for (int col = lane; col < d; col += warp_size) {
    sum = fmaf(rows[(row * d) + col], rows[(row * d) + col], sum);
  }
  for (int step = warp_size / 2; step > 0; step /= 2) sum += __shfl_xor_sync(all_lanes, sum, step);
  if (lane == 0) norms[row] = sum;
}

/// A warp per row.
__global__ void argmin(std::int32_t* labels, const float* products, const float* center_norms,
                       std::int64_t n, int k) {
  const std::int64_t row = thread_index() / warp_size;
  const int lane = static_cast<int>(threadIdx.x % warp_size);
  if (row >= n) return;
  float least = INFINITY;
  int label = 0;
  const auto consider = [&](float score, int center) {
    if (score < least) {
      least = score;
      label = center;
    }
  };
  for (int center = lane; center < k; center += warp_size) {
    consider(fmaf(-2, products[(row * k) + center], center_norms[center]), center);
  }
  for (int step = warp_size / 2; step > 0; step /= 2) {
    const float score = __shfl_xor_sync(all_lanes, least, step);
    consider(score, __shfl_xor_sync(all_lanes, label, step));
  }
  if (lane == 0) labels[row] = label;
}

/// A thread per value.
__global__ void accumulate(float* sums, int* sizes, const float* rows, const std::int32_t* labels,
                           std::int64_t n, int d) {
  const std::int64_t index = thread_index();
  if (index >= n * d) return;
  const std::int64_t label = labels[index / d];
  atomicAdd(&sums[(label * d) + (index % d)], rows[index]);
  if (index % d == 0) atomicAdd(&sizes[label], 1);
}

__global__ void divide(float* centers, const float* sums, const int* sizes, std::int64_t k, int d) {
  const std::int64_t index = thread_index();
  if (index >= k * d || sizes[index / d] == 0) return;
  centers[index] = sums[index] / static_cast<float>(sizes[index / d]);
}

/// Norms are those of the rows, whose first k are the centers.
__global__ void to_distances(float* products, const float* norms, std::int64_t n, int k) {
  const std::int64_t index = thread_index();
  if (index >= n * k) return;
  products[index] = sqrtf(fmaxf(0, fmaf(-2, products[index], norms[index / k] + norms[index % k])));
}

void multiply(float* products, const float* rows, const float* centers, std::int64_t n, int k,
              int d) {
  dot_products(products, rows, centers, static_cast<int>(n), k, d, CUDA_R_32F,
               CUBLAS_COMPUTE_32F_FAST_TF32);
}

void assign(MatrixView<float> points, const float* centers, int k, std::int32_t* labels,
            Allocator& allocator) {
  const auto d = static_cast<int>(points.cols);
  const std::int64_t chunk = std::min(points.rows, chunk_products / k / warp_size * warp_size);
  const auto products = scratch<float>(allocator, chunk * k);
  const auto norms = scratch<float>(allocator, k);
  run(squared_norms, std::int64_t{k} * warp_size, norms.get(), centers, k, d);
  for (std::int64_t first = 0; first < points.rows; first += chunk) {
    const std::int64_t n = std::min(chunk, points.rows - first);
    multiply(products.get(), points.data + (first * d), centers, n, k, d);
    run(argmin, n * warp_size, labels + first, products.get(), norms.get(), n, k);
  }
}

}  // namespace

void lloyd(MatrixView<float> points, int k, int iterations, Allocator& allocator) {
  const auto d = static_cast<int>(points.cols);
  const std::int64_t values = k * points.cols;
  const auto centers = scratch<float>(allocator, values);
  const auto sums = scratch<float>(allocator, values);
  const auto sizes = scratch<int>(allocator, k);
  const auto labels = scratch<std::int32_t>(allocator, points.rows);
  check(cudaMemcpyAsync(centers.get(), points.data, values * sizeof(float),
                        cudaMemcpyDeviceToDevice));
  for (int iteration = 0; iteration < iterations; ++iteration) {
    assign(points, centers.get(), k, labels.get(), allocator);
    check(cudaMemsetAsync(sums.get(), 0, values * sizeof(float)));
    check(cudaMemsetAsync(sizes.get(), 0, k * sizeof(int)));
    run(accumulate, points.rows * d, sums.get(), sizes.get(), points.data, labels.get(),
        points.rows, d);
    run(divide, values, centers.get(), sums.get(), sizes.get(), k, d);
  }
  check(cudaDeviceSynchronize());
}

void predict(MatrixView<float> points, int k, std::int32_t* labels, Allocator& allocator) {
  assign(points, points.data, k, labels, allocator);
  check(cudaDeviceSynchronize());
}

void transform(MatrixView<float> points, int k, float* distances, Allocator& allocator) {
  const auto d = static_cast<int>(points.cols);
  const auto norms = scratch<float>(allocator, points.rows);
  run(squared_norms, points.rows * warp_size, norms.get(), points.data, points.rows, d);
  multiply(distances, points.data, points.data, points.rows, k, d);
  run(to_distances, points.rows * k, distances, norms.get(), points.rows, k);
  check(cudaDeviceSynchronize());
}

}  // namespace warpmeans::bench::baseline
