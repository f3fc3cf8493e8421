#include "tests/emulator/ptx/machine.hpp"

#include <bit>
#include <cstdio>
#include <cstdlib>

namespace warpmeans::emulator::ptx {
namespace {

template <class Bits>
void blend_bits(Bits* __restrict target, const Bits* __restrict source, Bits lanes) {
  for (Bits lane = 0; lane < kWarpSize; ++lane) {
    const Bits keeps = (lanes >> lane & 1) - 1;
    target[lane] = (target[lane] & keeps) | (source[lane] & ~keeps);
  }
}

std::string describe(const char* prefix, const SourceLine& source) {
  if (source.line == 0) return "";
  return prefix + std::string(source.file) + ":" + std::to_string(source.line);
}

}  // namespace

std::string describe(const Statement& statement) {
  return "\n  " + std::string(statement.text) + describe("\n    from ", statement.source) +
         describe("\n    inlined at ", statement.caller);
}

void fault(const std::string& message) {
  std::fflush(stdout);
  std::fprintf(stderr, "CUDA emulator: %s\n", message.c_str());
  std::abort();
}

void Warp::fault(const std::string& message) const {
  const Program& program = *machine->launch->program;
  const auto [x, y, z] = machine->block_index;
  ptx::fault(message + "\nin " + program.name + ", block (" + std::to_string(x) + ", " +
             std::to_string(y) + ", " + std::to_string(z) + "), warp " + std::to_string(index) +
             ", at" + describe(program.statements[pc]));
}

void Warp::blend(Slot slot, Lanes lanes, const void* results, int bytes) const {
  if (bytes == 4) {
    blend_bits(values<std::uint32_t>(slot), static_cast<const std::uint32_t*>(results), lanes);
  } else {
    blend_bits(values<std::uint64_t>(slot), static_cast<const std::uint64_t*>(results),
               std::uint64_t{lanes});
  }
}

void Machine::configure(const Settings& chosen) {
  settings = chosen;
  random.seed(chosen.seed);
}

bool Machine::coin(float key) const {
  std::uint64_t mixed = std::uint64_t{settings.seed} << 32 | std::bit_cast<std::uint32_t>(key);
  mixed *= 0x9e3779b97f4a7c15;
  return (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15 >> 63 != 0;
}

}  // namespace warpmeans::emulator::ptx
