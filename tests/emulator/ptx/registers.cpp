#include "tests/emulator/ptx/registers.hpp"

#include <algorithm>
#include <ranges>

#include "kernels/common/portable.hpp"

namespace warpmeans::emulator::ptx {

Registers::Registers(Program& program) : program_(program) {
  constant(1, 0);  // kTrue
  discarded_ = add({8});
}

void Registers::declare(std::string_view text) {
  const auto words = split(text, " \t\n,.");
  for (const std::string_view name : words | std::views::drop(2)) {
    scopes_.back().declared_bytes[name.substr(0, name.find('<'))] = type_bytes(words[1]);
  }
}

std::pair<Registers::Scope*, int> Registers::find(std::string_view name) {
  const std::string_view family = name.substr(0, name.find_last_not_of("0123456789") + 1);
  for (Scope& scope : scopes_ | std::views::reverse) {
    auto declared = scope.declared_bytes.find(name);
    if (declared == scope.declared_bytes.end()) declared = scope.declared_bytes.find(family);
    if (declared != scope.declared_bytes.end()) return {&scope, declared->second};
  }
  return {nullptr, 0};
}

std::optional<int> Registers::bytes_of(std::string_view name) {
  const auto [scope, bytes] = find(name);
  return scope != nullptr ? std::optional(bytes) : std::nullopt;
}

Slot Registers::add(Register added) {
  registers_.push_back(added);
  return static_cast<Slot>(registers_.size() - 1);
}

Slot Registers::use(std::string_view name, bool overwrites) {
  const auto pc = static_cast<std::uint32_t>(program_.code.size());
  const auto [scope, bytes] = find(name);
  const auto [entry, is_new] = scope->slots.try_emplace(name);
  if (is_new) entry->second = add({.bytes = bytes, .may_share = bytes > 0, .first_use = pc});
  Register& used = registers_[entry->second];
  used.last_use = pc;
  if (pc == used.first_use && !overwrites) used.may_share = false;
  return entry->second;
}

Slot Registers::constant(std::uint64_t value, int bytes) {
  if (bytes > 0) bytes = std::max(bytes, 4);
  const auto [entry, is_new] = constants_.try_emplace({value, bytes});
  if (is_new) {
    entry->second = add({bytes});
    program_.constants.push_back({entry->second, bytes, value});
  }
  return entry->second;
}

Slot Registers::special(std::string_view name) {
  const auto known = std::ranges::find(program_.specials, name, &Special::name);
  if (known != program_.specials.end()) return known->slot;
  program_.specials.push_back({add({4}), name});
  return program_.specials.back().slot;
}

std::vector<Slot> Registers::place() {
  std::vector<Slot> places(registers_.size());
  std::uint32_t end = 0;
  for (std::size_t i = 0; i < registers_.size(); ++i) {
    if (registers_[i].bytes == 0) places[i] = std::exchange(end, end + sizeof(Lanes));
  }
  end = round_up(end, 128);

  std::vector<std::uint32_t> basic_block_of;
  std::uint32_t basic_blocks = 0;
  for (const Instruction& instruction : program_.code) {
    basic_block_of.push_back(basic_blocks += instruction.starts_basic_block ? 1 : 0);
  }

  // Registers were added in the order of their first uses, so this is a linear scan.
  std::multimap<std::uint32_t, Slot> busy_until[2];
  for (std::size_t i = 0; i < registers_.size(); ++i) {
    const Register& next = registers_[i];
    if (next.bytes == 0) continue;
    const bool shares =
        next.may_share && basic_block_of[next.first_use] == basic_block_of[next.last_use];
    auto& pool = busy_until[next.bytes == 8 ? 1 : 0];
    if (shares && !pool.empty() && pool.begin()->first < next.first_use) {
      places[i] = pool.extract(std::prev(pool.lower_bound(next.first_use))).mapped();
    } else {
      places[i] = std::exchange(end, end + kWarpSize * std::max(next.bytes, 4));
    }
    if (shares) pool.emplace(next.last_use, places[i]);
  }
  program_.register_bytes = end;
  return places;
}

void Registers::allocate() {
  const std::vector<Slot> places = place();
  for (Instruction& instruction : program_.code) {
    instruction.guard = places[instruction.guard];
    instruction.members = places[instruction.members];
    for (Slot& operand : instruction.operands) operand = places[operand];
  }
  for (Constant& constant : program_.constants) constant.slot = places[constant.slot];
  for (Special& special : program_.specials) special.slot = places[special.slot];
}

}  // namespace warpmeans::emulator::ptx
