// Calibration: CUTLASS's own sm_80 GEMM is known to be right on cards, so it must be right here.
// It uses cp.async, ldmatrix and mma.sync as the float16 screen does, but shares no code with it.
#include <cutlass/gemm/device/gemm.h>
#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "tests/cuda/device_support.hpp"
#include "tests/emulator/emulator.hpp"

namespace warpmeans::emulator {
namespace {

using cutlass::half_t;
using cutlass::gemm::GemmShape;
using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;
using test::DeviceArray;

template <class LayoutA, class LayoutB>
using Gemm =
    cutlass::gemm::device::Gemm<half_t, LayoutA, half_t, LayoutB, float, RowMajor, float,
                                cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80,
                                GemmShape<64, 64, 32>, GemmShape<32, 32, 32>, GemmShape<16, 8, 16>>;

std::vector<half_t> small_integers(int count, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<half_t> values(count);
  for (half_t& value : values) value = half_t(static_cast<int>(random() % 9) - 4);
  return values;
}

// The extents are not multiples of the tile, so the copies at the edges fill with zeros.
template <class LayoutA, class LayoutB>
void expect_right_product() {
  constexpr int m = 136;
  constexpr int n = 72;
  constexpr int k = 168;
  const std::vector<half_t> a = small_integers(m * k, 1);
  const std::vector<half_t> b = small_integers(k * n, 2);
  const LayoutA a_layout = LayoutA::packed({m, k});
  const LayoutB b_layout = LayoutB::packed({k, n});
  const DeviceArray device_a(a);
  const DeviceArray device_b(b);
  const DeviceArray<float> device_c(m * n);
  reset_counters();
  cudaGetLastError();  // CUTLASS would report an earlier test's error as its own
  Gemm<LayoutA, LayoutB> gemm;
  ASSERT_EQ(gemm({{m, n, k},
                  {device_a.data(), a_layout},
                  {device_b.data(), b_layout},
                  {device_c.data(), n},
                  {device_c.data(), n}}),
            cutlass::Status::kSuccess);
  const std::vector<float> c = device_c.to_host();
  EXPECT_GT(counters().executed.tensor_instructions, 0U);

  for (int i = 0; i < m; ++i) {
    for (int j = 0; j < n; ++j) {
      float sum = 0;
      for (int t = 0; t < k; ++t) sum += float(a[a_layout({i, t})]) * float(b[b_layout({t, j})]);
      // The sums are integers, and the emulator's worst-case rounding is far below one.
      ASSERT_NEAR(c[i * n + j], sum, 0.01) << "row " << i << ", column " << j;
    }
  }
}

TEST(Cutlass, MultipliesRowsByColumns) { expect_right_product<RowMajor, ColumnMajor>(); }

TEST(Cutlass, MultipliesTransposedOperands) { expect_right_product<ColumnMajor, RowMajor>(); }

}  // namespace
}  // namespace warpmeans::emulator
