// Moves, selections, comparisons, and operations on predicates.
#include <cmath>
#include <functional>

#include "tests/emulator/ptx/decoder.hpp"

namespace warpmeans::emulator::ptx {
namespace {

template <class Operation>
bool combine_predicates(Decoder& decoder, Operation /*operation*/) {
  if (decoder.operands.size() == 2) decoder.operands.push_back(decoder.operands[1]);
  decoder.bind_target(0, 0);
  decoder.bind_source(1, 0);
  decoder.bind_source(2, 0);
  return decoder.handle([](Warp& warp, const Instruction& instruction, Lanes lanes) {
    const auto& slots = instruction.operands;
    const Lanes results = Operation{}(warp.predicate(slots[1]), warp.predicate(slots[2]));
    warp.predicate(slots[0]) = (warp.predicate(slots[0]) & ~lanes) | (results & lanes);
  });
}

bool decode_predicate(Decoder& decoder) {
  const std::string name = decoder.name();
  if (name == "mov" || name == "and") return combine_predicates(decoder, std::bit_and{});
  if (name == "or") return combine_predicates(decoder, std::bit_or{});
  if (name == "xor") return combine_predicates(decoder, std::bit_xor{});
  return name == "not" && combine_predicates(decoder, [](Lanes a, Lanes) { return ~a; });
}

template <class T>
bool decode_comparison(Decoder& decoder) {
  const std::string_view name = decoder.modifiers.size() == 1 ? decoder.modifiers[0] : "";
  if (name == "eq") return decoder.lanewise([](T a, T b) { return a == b; });
  if (name == "ne") return decoder.lanewise([](T a, T b) -> bool { return (a < b) | (a > b); });
  if (name == "lt") return decoder.lanewise([](T a, T b) { return a < b; });
  if (name == "le") return decoder.lanewise([](T a, T b) { return a <= b; });
  if (name == "gt") return decoder.lanewise([](T a, T b) { return a > b; });
  if (name == "ge") return decoder.lanewise([](T a, T b) { return a >= b; });
  if constexpr (std::is_floating_point_v<T>) {
    // These also hold if either value is NaN.
    if (name == "equ") return decoder.lanewise([](T a, T b) { return !((a < b) | (a > b)); });
    if (name == "neu") return decoder.lanewise([](T a, T b) { return a != b; });
    if (name == "ltu") return decoder.lanewise([](T a, T b) { return !(a >= b); });
    if (name == "leu") return decoder.lanewise([](T a, T b) { return !(a > b); });
    if (name == "gtu") return decoder.lanewise([](T a, T b) { return !(a <= b); });
    if (name == "geu") return decoder.lanewise([](T a, T b) { return !(a < b); });
    if (name == "nan") return decoder.lanewise([](T a, T b) { return std::isunordered(a, b); });
    if (name == "num") return decoder.lanewise([](T a, T b) { return !std::isunordered(a, b); });
  }
  return false;
}

// A mov between a register and its two halves.
template <class Whole, class Half>
bool decode_halves(Decoder& decoder) {
  constexpr int kBits = 8 * sizeof(Half);
  const std::string_view text = decoder.statement.text;
  if (text.find('{') > text.find(',')) {
    return decoder.lanewise([](Half low, Half high) { return Whole{high} << kBits | low; });
  }
  decoder.bind_target(0, sizeof(Half));
  decoder.bind_target(1, sizeof(Half));
  decoder.bind_source(2, sizeof(Whole));
  return decoder.handle([](Warp& warp, const Instruction& instruction, Lanes lanes) {
    const auto whole = warp.read<Whole>(instruction.operands[2]);
    for (const int half : {0, 1}) {
      warp.write<Half>(instruction.operands[half], lanes,
                       [&](int lane) { return static_cast<Half>(whole[lane] >> kBits * half); });
    }
  });
}

template <class Bits>
bool decode_move(Decoder& decoder) {
  if (decoder.opcode == "mov") return decoder.lanewise([](Bits a) { return a; });
  return decoder.lanewise([](Bits a, Bits b, bool first) { return first ? a : b; });
}

}  // namespace

bool decode_logic(Decoder& decoder) {
  if (decoder.types.size() != 1) return false;
  const std::string_view type = decoder.types[0];
  if (type == "pred") return decode_predicate(decoder);
  if (decoder.opcode == "setp") {
    const auto compare = [&]<class T>(T) { return decode_comparison<T>(decoder); };
    return with_integer(type, compare) || with_float(type, compare);
  }
  if (decoder.opcode != "mov" && decoder.opcode != "selp") return false;
  const bool wide = type_bytes(type) == 8;
  if (decoder.opcode == "mov" && decoder.operands.size() == 3) {
    return wide ? decode_halves<std::uint64_t, std::uint32_t>(decoder)
                : decode_halves<std::uint32_t, std::uint16_t>(decoder);
  }
  return wide ? decode_move<std::uint64_t>(decoder) : decode_move<std::uint32_t>(decoder);
}

}  // namespace warpmeans::emulator::ptx
