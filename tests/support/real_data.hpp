// Public tables that tests use where they are at hand.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <string>

#include "tests/support/matrix.hpp"

namespace warpmeans::test {

/// Income and spending score of 200 customers, each scaled to run from 0 to 1.
inline std::optional<Table> mall_customers() {
  std::ifstream file(std::filesystem::path(WARPMEANS_DATA_DIR) / "examples/Mall_Customers.csv");
  Table points(200, 2);
  file.ignore(999, '\n');
  for (int row = 0; row < 200; ++row) {
    for (int cell = 0; cell < 3; ++cell) file.ignore(999, ',');
    (file >> points.at(row, 0)).ignore() >> points.at(row, 1);
    // Incomes run from 15 to 137, and scores from 1 to 99.
    points.at(row, 0) = (points.at(row, 0) - 15) / (137 - 15);
    points.at(row, 1) = (points.at(row, 1) - 1) / (99 - 1);
  }
  return file ? std::optional(points) : std::nullopt;
}

/// The first test images of Zalando's Fashion-MNIST, from Debian's dataset-fashion-mnist.
inline std::optional<Matrix<std::uint8_t>> fashion_mnist(std::int64_t rows) {
  const char* folder = std::getenv("WARPMEANS_FASHION_MNIST");
  const std::string path =
      std::string(folder != nullptr ? folder : "/usr/share/datasets/fashion-mnist") +
      "/t10k-images-idx3-ubyte.gz";
  if (!std::filesystem::exists(path)) return std::nullopt;
  const std::unique_ptr<FILE, int (*)(FILE*)> file(popen(("gzip -dc '" + path + "'").c_str(), "r"),
                                                   pclose);
  Matrix<std::uint8_t> images(rows, 28 * 28);
  char header[16];
  const bool complete = std::fread(header, sizeof header, 1, file.get()) == 1 &&
                        std::fread(images.values.data(), images.values.size(), 1, file.get()) == 1;
  return complete ? std::optional(images) : std::nullopt;
}

}  // namespace warpmeans::test
