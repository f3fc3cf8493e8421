// A kernel, decoded: each instruction is a function that acts on all lanes of a warp at once.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tests/emulator/ptx/syntax.hpp"

namespace warpmeans::emulator::ptx {

inline constexpr int kWarpSize = 32;

// A set of lanes, one bit for each.
using Lanes = std::uint32_t;
inline constexpr Lanes kAllLanes = ~Lanes{0};

constexpr Lanes only(int lane) { return Lanes{1} << lane; }

template <class Visit>
void for_each_lane(Lanes lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

// Where an operand lies in a warp's register file, in bytes. It holds 32 values of 4 or 8 bytes, or
// the Lanes of a predicate. Narrower values take 4 bytes, and only their low bits count.
using Slot = std::uint32_t;

// A predicate that is always true.
inline constexpr Slot kTrue = 0;

struct Instruction;
struct Warp;

using Handler = void (*)(Warp& warp, const Instruction& instruction, Lanes lanes);

enum class Flow : std::uint8_t {
  kNext,
  kBranch,
  kExit,
  kCollective,    // runs once all its members have reached this instruction
  kWarpBarrier,   // the same, but members may wait at different warp barriers
  kBlockBarrier,  // runs once all threads of the block have reached this instruction
};

enum class Space : std::uint8_t { kGeneric, kGlobal, kShared, kParameter };

struct Instruction {
  Handler run = nullptr;
  Slot guard = kTrue;
  Lanes guard_inversion = 0;
  Flow flow = Flow::kNext;
  bool starts_basic_block = false;

  // Of an access to memory.
  Space space = Space::kGeneric;
  bool strong = false;        // atomic, volatile or relaxed: it may race with others that are
  bool noncoherent = false;   // through the read-only cache, as by __ldg
  bool wide_address = false;  // its base has 64 bits
  std::int32_t offset = 0;

  // In the order of the text.
  std::array<Slot, 14> operands = {};
  Slot members = 0;          // the lanes that take part in a collective or a warp barrier
  std::uint32_t target = 0;  // of a branch
  std::uint32_t rank = 0;    // among diverged lanes, those at the lowest rank run first
};

struct Span {
  std::uint32_t offset;
  std::uint32_t bytes;
};

struct Constant {
  Slot slot;
  int bytes;  // 0 for a predicate
  std::uint64_t value;
};

// A register such as %tid.x.
struct Special {
  Slot slot;
  std::string_view name;
};

struct Program {
  std::string name;
  int target = 0;
  int max_threads = 0;
  std::vector<Instruction> code;
  std::vector<Statement> statements;  // of `code`

  std::uint32_t register_bytes = 0;
  std::vector<Constant> constants;
  std::vector<Special> specials;

  std::vector<Span> parameters;
  std::uint32_t parameter_bytes = 0;

  std::vector<Span> static_shared;
  std::uint32_t static_shared_bytes = 0;  // without the gaps between variables
  std::uint32_t dynamic_shared_offset = 0;
};

// Stops the process on an instruction that the interpreter does not know.
Program decode(const Module& module, const Entry& entry);

// Sets starts_basic_block and rank.
void analyze_control_flow(std::vector<Instruction>& code);

// The instruction's text and its place in the source.
std::string describe(const Statement& statement);

// Prints the message and aborts.
[[noreturn]] void fault(const std::string& message);

}  // namespace warpmeans::emulator::ptx
