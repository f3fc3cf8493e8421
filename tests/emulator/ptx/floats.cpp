// Floating-point arithmetic, and conversions between any two types.
#include <cuda_fp16.h>

#include <bit>
#include <cmath>
#include <limits>

#include "kernels/cuda/instruction_errors.hpp"
#include "tests/emulator/ptx/decoder.hpp"

namespace warpmeans::emulator::ptx {
namespace {

// Float32 instructions return one NaN, whatever went in.
float canonical(float x) { return x != x ? std::bit_cast<float>(0x7fffffff) : x; }
double canonical(double x) { return x; }

// A NaN loses to a number, and -0 is less than +0.
template <class T>
T least(T a, T b) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  const T either_sign = std::bit_cast<T>(std::bit_cast<Bits>(a) | std::bit_cast<Bits>(b));
  return a == b ? either_sign : ((a < b) | (b != b)) ? a : b;
}

// Without ".rn", ptxas may fuse an addition with a product, so such forms stay unknown.
template <class T>
bool decode_arithmetic(Decoder& decoder) {
  const std::string name = decoder.name();
  if (name == "add.rn") return decoder.lanewise([](T a, T b) { return canonical(a + b); });
  if (name == "sub.rn") return decoder.lanewise([](T a, T b) { return canonical(a - b); });
  if (name == "mul.rn") return decoder.lanewise([](T a, T b) { return canonical(a * b); });
  if (name == "div.rn") return decoder.lanewise([](T a, T b) { return canonical(a / b); });
  if (name == "rcp.rn") return decoder.lanewise([](T a) { return canonical(1 / a); });
  if (name == "sqrt.rn") return decoder.lanewise([](T a) { return canonical(std::sqrt(a)); });
  if (name == "fma.rn") {
    return decoder.lanewise([](T a, T b, T c) { return canonical(std::fma(a, b, c)); });
  }
  if (name == "abs") return decoder.lanewise([](T a) { return canonical(std::abs(a)); });
  if (name == "neg") return decoder.lanewise([](T a) { return canonical(-a); });
  if (name == "min") return decoder.lanewise([](T a, T b) { return canonical(least(a, b)); });
  if (name == "max") return decoder.lanewise([](T a, T b) { return canonical(-least(-a, -b)); });
  return name == "copysign" && decoder.lanewise([](T a, T b) { return std::copysign(b, a); });
}

// Errs by all that the kernels allow for, in either direction.
void approximate_root(Warp& warp, const Instruction& instruction, Lanes lanes) {
  constexpr double kError = cuda::kSqrtRelativeError - 1.01 * 0x1p-24;
  const auto values = warp.read<float>(instruction.operands[1]);
  warp.write<float>(instruction.operands[0], lanes, [&](int lane) {
    const float x = values[lane];
    if (std::abs(x) < std::numeric_limits<float>::min()) return std::copysign(0.0f, x);
    const double factor = warp.machine->coin(x) ? 1 + kError : 1 - kError;
    return canonical(static_cast<float>(std::sqrt(double{x}) * factor));
  });
}

// Either register may be wider than its type.
template <class From>
bool decode_resizing(Decoder& decoder) {
  using Narrow = std::uint32_t;
  using Wide = std::uint64_t;
  const int to_bytes = type_bytes(decoder.types[0]);
  if (decoder.register_bytes(0, to_bytes) != to_bytes) return false;
  if (decoder.register_bytes(1, sizeof(From)) == 8) {
    if (to_bytes == 8) return decoder.lanewise([](Wide a) -> Wide { return static_cast<From>(a); });
    return decoder.lanewise([](Wide a) -> Narrow { return static_cast<From>(a); });
  }
  if (to_bytes == 8) return decoder.lanewise([](Narrow a) -> Wide { return static_cast<From>(a); });
  return decoder.lanewise([](Narrow a) -> Narrow { return static_cast<From>(a); });
}

template <class To, class From>
To truncated(From x) {
  using Limits = std::numeric_limits<To>;
  if (x != x) {
    const bool wide = sizeof(From) == 8 || sizeof(To) == 8;
    return wide ? static_cast<To>(std::uint64_t{1} << (8 * sizeof(To) - 1)) : 0;
  }
  if (x >= static_cast<double>(Limits::max())) return Limits::max();
  return x <= static_cast<double>(Limits::min()) ? Limits::min() : static_cast<To>(x);
}

template <class From>
bool decode_from_float(Decoder& decoder) {
  const std::string name = decoder.name();
  const std::string_view to = decoder.types[0];
  if (to == decoder.types[1]) {
    return name == "cvt.rpi" && decoder.lanewise([](From a) { return std::ceil(a); });
  }
  if (to == "f64") return name == "cvt" && decoder.lanewise([](From a) -> double { return a; });
  if (to == "f32") return name == "cvt.rn" && decoder.lanewise([](From a) -> float { return a; });
  if (to == "f16" && sizeof(From) == 4) {
    if (name == "cvt.rn") {
      return decoder.lanewise([](float a) { return __half_raw(__float2half_rn(a)).x; });
    }
    return name == "cvt.rm" &&
           decoder.lanewise([](float a) { return __half_raw(__float2half_rd(a)).x; });
  }
  return name == "cvt.rzi" && with_integer(to, [&]<class To>(To) {
           return decoder.lanewise([](From a) { return truncated<To>(a); });
         });
}

template <class From>
bool decode_from_integer(Decoder& decoder) {
  if (decoder.name() == "cvt") return decode_resizing<From>(decoder);
  return decoder.name() == "cvt.rn" && with_float(decoder.types[0], [&]<class To>(To) {
           return decoder.lanewise([](From a) { return static_cast<To>(a); });
         });
}

}  // namespace

const std::array<float, 1 << 16> kHalfValues = [] {
  std::array<float, 1 << 16> values{};
  for (unsigned bits = 0; bits < values.size(); ++bits) {
    values[bits] = __half2float(__half_raw{static_cast<unsigned short>(bits)});
  }
  return values;
}();

bool decode_float(Decoder& decoder) {
  if (decoder.types.size() != 1) return false;
  if (decoder.name() == "sqrt.approx.ftz") {
    decoder.bind_target(0, 4);
    decoder.bind_source(1, 4);
    return decoder.handle(approximate_root);
  }
  return with_float(decoder.types[0], [&]<class T>(T) { return decode_arithmetic<T>(decoder); });
}

bool decode_conversion(Decoder& decoder) {
  if (decoder.opcode != "cvt") return false;
  const std::string_view from = decoder.types.at(1);
  if (from == "f16") {
    return decoder.types[0] == "f32" &&
           decoder.lanewise([](std::uint16_t bits) { return kHalfValues[bits]; });
  }
  if (from == "s8") return decode_from_integer<std::int8_t>(decoder);
  if (from == "u8") return decode_from_integer<std::uint8_t>(decoder);
  return with_float(from, [&]<class T>(T) { return decode_from_float<T>(decoder); }) ||
         with_integer(from, [&]<class T>(T) { return decode_from_integer<T>(decoder); });
}

}  // namespace warpmeans::emulator::ptx
