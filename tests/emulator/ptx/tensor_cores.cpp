// ldmatrix and mma. The layouts are those of "Matrix Fragments for mma.m16n8k16" in the PTX manual.
#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/cuda/instruction_errors.hpp"
#include "tests/emulator/ptx/decoder.hpp"
#include "tests/emulator/ptx/memory_access.hpp"

namespace warpmeans::emulator::ptx {
namespace {

void require_whole_warp(const Warp& warp, Lanes lanes) {
  if (lanes != kAllLanes) warp.fault("ldmatrix and mma need all 32 lanes");
}

constexpr int kMatrices = 4;

// Lane 8 * m + r names row r of matrix m, and each four lanes receive a row, or else a column.
template <bool Transposed>
void load_matrices(Warp& warp, const Instruction& instruction, Lanes lanes) {
  require_whole_warp(warp, lanes);
  const Addresses addresses(warp, instruction, kMatrices);
  Accessor accessor(warp, Space::kShared, false, 16, 16);
  for (int matrix = 0; matrix < kMatrices; ++matrix) {
    std::uint16_t rows[8][8];
    for (int row = 0; row < 8; ++row) {
      std::memcpy(rows[row], accessor.read(addresses.of[8 * matrix + row], kAllLanes), 16);
    }
    for (int row = 0; Transposed && row < 8; ++row) {
      for (int column = 0; column < row; ++column) std::swap(rows[row][column], rows[column][row]);
    }
    std::memcpy(warp.values<char>(instruction.operands[matrix]), rows, sizeof rows);
  }
}

bool decode_matrix_load(Decoder& decoder) {
  for (int matrix = 0; matrix < kMatrices; ++matrix) decoder.bind_target(matrix, 4);
  decoder.bind_address(kMatrices);
  decoder.bind_whole_warp();
  const bool transposed = decoder.take("trans");
  return decoder.name() == "ldmatrix.sync.aligned.m8n8.shared" &&
         decoder.handle(transposed ? load_matrices<true> : load_matrices<false>);
}

// What an operand counts for in the allowance.
float magnitude(float x) { return x == 0 ? 0 : std::max(std::abs(x), 0x1p-14f); }

// Errs by all that the kernels allow for. Fresh signs would mostly cancel along a chain of mma, and
// a loose bound would pass. So the sign travels in the accumulator's last bit, and a chain that
// starts from zero draws it. Rounding the result and setting that bit move it by up to 3 * 2^-24,
// which comes out of the allowance.
float accumulate(const Machine& machine, float c, double products, float magnitudes) {
  constexpr double kError = cuda::kMmaRelativeError - 3.01 * 0x1p-24;
  const double exact = c + products;
  if (!std::isfinite(exact)) return static_cast<float>(exact);
  const unsigned bit = c == 0 ? unsigned{machine.coin(static_cast<float>(products))}
                              : std::bit_cast<unsigned>(c) & 1;
  const double sign = 1.0 - 2.0 * ((bit ^ machine.settings.seed) & 1);
  const auto result = static_cast<float>(exact + sign * kError * (std::abs(c) + magnitudes));
  if (!std::isnormal(result)) return result;
  return std::bit_cast<float>((std::bit_cast<unsigned>(result) & ~1U) | bit);
}

// D (operands 0 to 3) = A (4 to 7) * B (8 and 9) + C (10 to 13). Read as float16, each register of
// A holds an 8x8 tile row by row, and each of B one column by column.
void multiply(Warp& warp, const Instruction& instruction, Lanes lanes) {
  require_whole_warp(warp, lanes);
  ++warp.machine->executed.tensor_instructions;
  const auto& slots = instruction.operands;
  const auto half_at = [&](int operand, int index) {
    return kHalfValues[warp.values<std::uint16_t>(slots[operand])[index]];
  };
  double b[16][8];
  float b_magnitudes[16][8];
  for (int k = 0; k < 16; ++k) {
    for (int column = 0; column < 8; ++column) {
      const float value = half_at(8 + k / 8, 8 * column + k % 8);
      b[k][column] = value;
      b_magnitudes[k][column] = magnitude(value);
    }
  }
  float d[4][kWarpSize];
  for (int row = 0; row < 16; ++row) {
    double products[8] = {};
    float magnitudes[8] = {};
    for (int k = 0; k < 16; ++k) {
      const float a = half_at(4 + row / 8 + 2 * (k / 8), 8 * (row % 8) + k % 8);
      const float a_magnitude = magnitude(a);
#pragma GCC unroll 1  // as a loop it becomes one vector instruction
      for (int column = 0; column < 8; ++column) {
        products[column] += a * b[k][column];
        magnitudes[column] += a_magnitude * b_magnitudes[k][column];
      }
    }
    for (int column = 0; column < 8; ++column) {
      const int part = 2 * (row / 8) + column % 2;
      const int lane = 4 * (row % 8) + column / 2;
      d[part][lane] = accumulate(*warp.machine, warp.values<float>(slots[10 + part])[lane],
                                 products[column], magnitudes[column]);
    }
  }
  for (int part = 0; part < 4; ++part) std::ranges::copy(d[part], warp.values<float>(slots[part]));
}

}  // namespace

bool decode_tensor(Decoder& decoder) {
  if (decoder.opcode == "ldmatrix") return decoder.take("x4") && decode_matrix_load(decoder);
  if (decoder.name() != "mma.sync.aligned.m16n8k16.row.col" ||
      decoder.types != std::vector<std::string_view>{"f32", "f16", "f16", "f32"}) {
    return false;
  }
  for (int operand = 0; operand < 14; ++operand) {
    operand < 4 ? decoder.bind_target(operand, 4) : decoder.bind_source(operand, 4);
  }
  decoder.bind_whole_warp();
  return decoder.handle(multiply);
}

}  // namespace warpmeans::emulator::ptx
