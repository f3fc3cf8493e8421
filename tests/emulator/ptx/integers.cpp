// Integer arithmetic and operations on bits.
#include <algorithm>
#include <bit>

#include "tests/emulator/ptx/decoder.hpp"

namespace warpmeans::emulator::ptx {
namespace {

using Count = std::uint32_t;

template <class T>
constexpr Count kBits = 8 * sizeof(T);

// Holds any product of two T.
template <class T>
using Wide = std::conditional_t<
    std::is_signed_v<T>,
    std::conditional_t<sizeof(T) == 2, std::int32_t,
                       std::conditional_t<sizeof(T) == 4, std::int64_t, __int128>>,
    std::conditional_t<sizeof(T) == 2, std::uint32_t,
                       std::conditional_t<sizeof(T) == 4, std::uint64_t, unsigned __int128>>>;

template <class T>
T shifted_left(T value, Count count) {
  return count >= kBits<T> ? 0 : value << count;
}

template <class T>
T shifted_right(T value, Count count) {
  if constexpr (std::is_signed_v<T>) return value >> std::min(count, kBits<T> - 1);
  return count >= kBits<T> ? 0 : value >> count;
}

// `length` ones from bit `first` up, as far as they fit.
template <class T>
T field(Count first, Count length) {
  return shifted_left<T>(shifted_left<T>(1, length) - 1, first);
}

// Each nibble of `selector` picks one of the eight bytes, or with its high bit that byte's sign.
std::uint32_t permuted(std::uint32_t low, std::uint32_t high, std::uint32_t selector) {
  const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
  std::uint32_t result = 0;
  for (int place = 0; place < 4; ++place, selector >>= 4) {
    const auto byte = static_cast<std::int8_t>(bytes >> 8 * (selector & 7));
    result |= static_cast<std::uint32_t>(((selector & 8) != 0 ? byte >> 7 : byte) & 0xff)
              << 8 * place;
  }
  return result;
}

// Operations whose bits do not depend on the sign. T is unsigned.
template <class T>
bool decode_wrapping(Decoder& decoder, const std::string& name) {
  if (name == "add") return decoder.lanewise([](T a, T b) -> T { return a + b; });
  if (name == "sub") return decoder.lanewise([](T a, T b) -> T { return a - b; });
  if (name == "neg") return decoder.lanewise([](T a) -> T { return -a; });
  if (name == "mul.lo") return decoder.lanewise([](T a, T b) -> T { return a * b; });
  if (name == "mad.lo") return decoder.lanewise([](T a, T b, T c) -> T { return a * b + c; });
  if (name == "and") return decoder.lanewise([](T a, T b) -> T { return a & b; });
  if (name == "or") return decoder.lanewise([](T a, T b) -> T { return a | b; });
  if (name == "xor") return decoder.lanewise([](T a, T b) -> T { return a ^ b; });
  if (name == "not") return decoder.lanewise([](T a) -> T { return ~a; });
  if (name == "shl") return decoder.lanewise([](T a, Count b) { return shifted_left(a, b); });
  if (name == "popc") return decoder.lanewise([](T a) { return std::popcount(a); });
  if (name == "clz") return decoder.lanewise([](T a) { return std::countl_zero(a); });
  if (name == "bmsk.clamp") {
    return decoder.lanewise([](Count first, Count length) { return field<T>(first, length); });
  }
  if (name == "bfi") {
    return decoder.lanewise([](T a, T b, std::uint8_t first, std::uint8_t length) -> T {
      const T mask = field<T>(first, length);
      return (b & ~mask) | (shifted_left(a, first) & mask);
    });
  }
  if (name == "prmt") return decoder.lanewise([](T a, T b, T c) { return permuted(a, b, c); });
  return name == "brev" && decoder.lanewise([](T a) {
    T reversed = 0;
    for (Count bit = 0; bit < kBits<T>; ++bit) reversed = reversed << 1 | (a >> bit & 1);
    return reversed;
  });
}

// PTX leaves the result of a division by zero open.
template <class T>
T quotient(T a, T b) {
  if (b == 0) return static_cast<T>(-1);
  return std::is_signed_v<T> && b == static_cast<T>(-1) ? -a : a / b;
}

template <class T>
bool decode_signed_or_not(Decoder& decoder, const std::string& name) {
  if (name == "min") return decoder.lanewise([](T a, T b) { return b < a ? b : a; });
  if (name == "max") return decoder.lanewise([](T a, T b) { return b > a ? b : a; });
  if (name == "shr") return decoder.lanewise([](T a, Count b) { return shifted_right(a, b); });
  if (name == "div") return decoder.lanewise([](T a, T b) { return quotient(a, b); });
  if (name == "rem") return decoder.lanewise([](T a, T b) -> T { return a - quotient(a, b) * b; });
  if (name == "mul.hi") {
    return decoder.lanewise([](T a, T b) -> T { return Wide<T>{a} * b >> kBits<T>; });
  }
  if constexpr (sizeof(T) < 8) {
    if (name == "mul.wide") return decoder.lanewise([](T a, T b) { return Wide<T>{a} * b; });
    if (name == "mad.wide") {
      return decoder.lanewise([](T a, T b, Wide<T> c) { return Wide<T>{a} * b + c; });
    }
  }
  if constexpr (std::is_signed_v<T>) {
    return name == "abs" && decoder.lanewise([](T a) -> T { return a < 0 ? -a : a; });
  } else {
    if (name == "bfe") {
      return decoder.lanewise([](T a, std::uint8_t first, std::uint8_t length) -> T {
        return shifted_right(a, first) & field<T>(0, length);
      });
    }
    return name == "bfind.shiftamt" &&
           decoder.lanewise([](T a) { return a == 0 ? -1 : std::countl_zero(a); });
  }
}

}  // namespace

bool decode_integer(Decoder& decoder) {
  const std::string name = decoder.name();
  return decoder.types.size() == 1 && with_integer(decoder.types[0], [&]<class T>(T) {
           return decode_wrapping<std::make_unsigned_t<T>>(decoder, name) ||
                  decode_signed_or_not<T>(decoder, name);
         });
}

}  // namespace warpmeans::emulator::ptx
