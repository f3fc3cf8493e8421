// Gives a kernel's registers, constants and special registers their places in the register file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tests/emulator/ptx/program.hpp"

namespace warpmeans::emulator::ptx {

// Until `allocate` has run, a Slot is only a serial number.
class Registers {
 public:
  explicit Registers(Program& program);

  void open_scope() { scopes_.emplace_back(); }
  void close_scope() { scopes_.pop_back(); }

  // From a statement such as ".reg .b32 %r<12>".
  void declare(std::string_view text);

  // 0 for a predicate; nothing if no register has this name.
  std::optional<int> bytes_of(std::string_view name);

  // A use by the instruction that is being decoded. `overwrites` if it sets all its lanes.
  Slot use(std::string_view name, bool overwrites);

  Slot constant(std::uint64_t value, int bytes);
  Slot special(std::string_view name);
  [[nodiscard]] Slot discarded() const { return discarded_; }

  // Registers that live within one basic block share slots, so that the file fits a cache.
  void allocate();

 private:
  struct Register {
    int bytes;
    bool may_share = false;
    std::uint32_t first_use = 0;
    std::uint32_t last_use = 0;
  };

  struct Scope {
    std::unordered_map<std::string_view, int> declared_bytes;  // of names and of families like %r
    std::unordered_map<std::string_view, Slot> slots;
  };

  // The scope that declares `name`, or null, and its bytes.
  std::pair<Scope*, int> find(std::string_view name);
  Slot add(Register added);
  std::vector<Slot> place();

  Program& program_;
  std::vector<Scope> scopes_{1};
  std::vector<Register> registers_;
  std::map<std::pair<std::uint64_t, int>, Slot> constants_;
  Slot discarded_;
};

}  // namespace warpmeans::emulator::ptx
