// A caller with a stream of its own and rows on the card.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "tests/cuda/device_support.hpp"
#include "tests/support/matrix.hpp"

namespace warpmeans::test {

class Guest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    require_success(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  }

  void TearDown() override {
    if (stream != nullptr) cudaStreamDestroy(stream);
  }

  MatrixView<float> on_card(const Table& table) {
    values = std::make_unique<DeviceArray<float>>(table.as<float>().values);
    require_success(cudaDeviceSynchronize());
    return {values->data(), table.rows, table.cols, MemorySpace::device};
  }

  [[nodiscard]] Device device() const { return Device::cuda(0, stream); }

  cudaStream_t stream = nullptr;
  std::unique_ptr<DeviceArray<float>> values;
};

template <class Action>
std::string device_error_of(Action action) {
  try {
    action();
  } catch (const DeviceError& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace warpmeans::test
