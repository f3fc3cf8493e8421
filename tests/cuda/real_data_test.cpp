// Default calls on real tables give the CPU's results, from host rows and from rows on the card.
#include "tests/support/real_data.hpp"

#include <gtest/gtest.h>

#include "tests/cuda/device_support.hpp"

namespace warpmeans::test {
namespace {

using RealData = DeviceTest;

template <class T, class Check>
void from_host_and_card(const Matrix<T>& table, Check check) {
  check(table.view());
  const DeviceArray values(table.values);
  check(MatrixView<T>(values.data(), table.rows, table.cols, MemorySpace::device));
}

TEST_F(RealData, ASweepOfTheMallCustomers) {
  const auto table = mall_customers();
  if (!table) GTEST_SKIP() << "the Mall table is absent";
  const auto expected = sweep(table->view(), {}, Device::cpu());
  from_host_and_card(*table, [&](MatrixView<double> points) {
    const auto actual = sweep(points, {}, Device::cuda());
    EXPECT_EQ(actual.suggested_k, 5);
    EXPECT_EQ(actual.alternatives, expected.alternatives);
    EXPECT_EQ(actual.strength, expected.strength);
    for (const auto& model : expected) {
      SCOPED_TRACE(model.k);
      EXPECT_EQ(actual.at(model.k).centers.to_host(), model.centers.to_host());
      EXPECT_EQ(actual.at(model.k).inertia, model.inertia);
      if (model.k == 1) continue;
      EXPECT_NEAR(actual.at(model.k).silhouette, model.silhouette, 2e-6);
    }
  });
}

TEST_F(RealData, AFitOfFashionMnist) {
  const auto images = fashion_mnist(is_emulated() ? 300 : 10000);
  if (!images) GTEST_SKIP() << "Fashion-MNIST is absent";
  const auto expected = fit(images->view(), {.k = 10}, Device::cpu());
  from_host_and_card(*images, [&](MatrixView<std::uint8_t> points) {
    const auto actual = fit(points, {.k = 10}, Device::cuda());
    EXPECT_EQ(actual.labels.to_host(), expected.labels.to_host());
    EXPECT_EQ(actual.centers.to_host(), expected.centers.to_host());
    EXPECT_EQ(actual.inertia, expected.inertia);
    EXPECT_EQ(actual.iterations, expected.iterations);
  });
}

}  // namespace
}  // namespace warpmeans::test
