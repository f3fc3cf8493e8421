// What the files of the instruction set share: one instruction's text, and how to bind its
// operands.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tests/emulator/ptx/machine.hpp"
#include "tests/emulator/ptx/program.hpp"
#include "tests/emulator/ptx/registers.hpp"

namespace warpmeans::emulator::ptx {

using Symbols = std::map<std::string_view, std::uint32_t>;

class Decoder {
 public:
  Decoder(const Statement& statement, Registers& registers, const Symbols& symbols);

  // Removes a modifier, and says whether it was there.
  bool take(std::string_view modifier);

  // The opcode with the modifiers that are left, and without types: "mul.lo".
  [[nodiscard]] std::string name() const;

  // The bytes of the register that is operand `index`, or `otherwise` if it is no register.
  [[nodiscard]] int register_bytes(std::size_t index, int otherwise) const;

  // These bind operand `index` to instruction.operands[index]. A predicate has 0 bytes.
  void bind_target(std::size_t index, int bytes);
  void bind_source(std::size_t index, int bytes);
  void bind_address(std::size_t index);

  // Makes the instruction one that lanes execute together. The last operand names them.
  void bind_members(Flow flow = Flow::kCollective);

  // The same for an instruction that the whole warp must execute.
  void bind_whole_warp();

  // The instruction applies `Function` in each lane. Its signature gives the operands' types, with
  // bool for a predicate.
  template <class Function>
  bool lanewise(Function /*function*/) {
    bind_lanewise<Function>(&Function::operator());
    return true;
  }

  bool handle(Handler handler) {
    instruction.run = handler;
    return true;
  }

  [[noreturn]] void refuse(const std::string& reason) const;

  const Statement& statement;
  std::string_view opcode;
  std::vector<std::string_view> modifiers;
  std::vector<std::string_view> types;
  std::vector<std::string_view> operands;  // with the braces of vectors removed
  Instruction instruction;

 private:
  template <class T>
  static constexpr int kBytes = std::is_same_v<T, bool> ? 0 : sizeof(T);

  template <class Function, class Result, class... Arguments>
  void bind_lanewise(Result (Function::* /*signature*/)(Arguments...) const) {
    if (operands.size() != 1 + sizeof...(Arguments)) refuse("unexpected operands");
    bind_target(0, kBytes<Result>);
    std::size_t index = 0;
    (bind_source(++index, kBytes<Arguments>), ...);
    instruction.run = [](Warp& warp, const Instruction& bound, Lanes lanes) {
      [&]<std::size_t... I>(std::index_sequence<I...>) {
        [&](const Operand<Arguments>... sources) {
          warp.write<Result>(bound.operands[0], lanes,
                             [&](int lane) { return Function{}(sources[lane]...); });
        }(warp.read<Arguments>(bound.operands[1 + I])...);
      }(std::index_sequence_for<Arguments...>{});
    };
  }

  Slot slot_of(std::string_view operand, int bytes, bool is_target = false);

  Registers& registers_;
  const Symbols& symbols_;
};

// Returns visit(T{}) for the integer type that `type` names, or false. Bits count as unsigned.
template <class Visit>
bool with_integer(std::string_view type, Visit visit) {
  const bool is_signed = type[0] == 's';
  switch (type[0] == 'f' ? 0 : type_bytes(type)) {
    case 2: return is_signed ? visit(std::int16_t{}) : visit(std::uint16_t{});
    case 4: return is_signed ? visit(std::int32_t{}) : visit(std::uint32_t{});
    case 8: return is_signed ? visit(std::int64_t{}) : visit(std::uint64_t{});
    default: return false;
  }
}

template <class Visit>
bool with_float(std::string_view type, Visit visit) {
  return type == "f32" ? visit(float{}) : type == "f64" && visit(double{});
}

// Every float16, by its bits.
extern const std::array<float, 1 << 16> kHalfValues;

// Each of these returns whether it knew the instruction.
bool decode_access(Decoder& decoder);
bool decode_collective(Decoder& decoder);
bool decode_conversion(Decoder& decoder);
bool decode_float(Decoder& decoder);
bool decode_integer(Decoder& decoder);
bool decode_logic(Decoder& decoder);
bool decode_tensor(Decoder& decoder);

}  // namespace warpmeans::emulator::ptx
