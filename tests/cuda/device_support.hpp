// What tests of kernels share, on a card and under the emulator.
#pragma once

#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdlib>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace warpmeans::test {

inline void require_success(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorName(error));
}

inline bool is_emulated() {
  cudaDeviceProp properties{};
  require_success(cudaGetDeviceProperties(&properties, 0));
  return std::string_view(properties.name).starts_with("Emulated");
}

// Skips without a card, unless WARPMEANS_REQUIRE_GPU=1 makes that a failure.
class DeviceTest : public ::testing::Test {
 protected:
  void SetUp() override {
    int count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaSuccess) return;
    const char* required = std::getenv("WARPMEANS_REQUIRE_GPU");
    if (required != nullptr && std::string_view(required) == "1") {
      FAIL() << "WARPMEANS_REQUIRE_GPU=1, but there is no card: " << cudaGetErrorName(error);
    }
    GTEST_SKIP() << "no card: " << cudaGetErrorName(error);
  }
};

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(std::size_t size) : size_(size) {
    require_success(cudaMalloc(&data_, size * sizeof(T)));
  }
  explicit DeviceArray(const std::vector<T>& values) : DeviceArray(values.size()) {
    require_success(cudaMemcpy(data_, values.data(), size_ * sizeof(T), cudaMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  T* data() const { return data_; }

  // Waits for the default stream.
  std::vector<T> to_host() const {
    std::vector<T> values(size_);
    require_success(cudaMemcpy(values.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  std::size_t size_;
};

}  // namespace warpmeans::test
