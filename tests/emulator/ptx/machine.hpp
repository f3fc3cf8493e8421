// The state that instructions act on: the warps of the one block that is running, and memory.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <random>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "tests/emulator/emulator.hpp"
#include "tests/emulator/ptx/global_memory.hpp"
#include "tests/emulator/ptx/program.hpp"
#include "tests/emulator/ptx/races.hpp"

namespace warpmeans::emulator::ptx {

// What a register holds of a value in each lane.
template <class T>
using Stored = std::conditional_t<(sizeof(T) < 4), std::uint32_t, T>;

// A register's values, by lane.
template <class T>
struct Operand {
  const Stored<T>* values;
  T operator[](int lane) const { return static_cast<T>(values[lane]); }
};

template <>
struct Operand<bool> {
  Lanes lanes;
  bool operator[](int lane) const { return (lanes >> lane & 1) != 0; }
};

// Lanes that are at one instruction.
struct Group {
  std::uint32_t pc;
  Lanes lanes;
};

// A cp.async that has yet to be waited for.
struct PendingCopy {
  std::uint32_t target;
  std::uint32_t bytes;
  std::uint32_t group;
  char data[16];
};

struct Machine;

struct Warp {
  template <class T>
  [[nodiscard]] T* values(Slot slot) const {
    return reinterpret_cast<T*>(registers + slot);
  }

  [[nodiscard]] Lanes& predicate(Slot slot) const { return *values<Lanes>(slot); }

  template <class T>
  [[nodiscard]] Operand<T> read(Slot slot) const {
    if constexpr (std::is_same_v<T, bool>) {
      return {predicate(slot)};
    } else {
      return {values<Stored<T>>(slot)};
    }
  }

  // Sets `lanes` of a register to value(lane). That is called for every lane, so that the loop
  // becomes vector code, and before any is written, so it may read the same register.
  template <class T, class Value>
  void write(Slot slot, Lanes lanes, Value value) const {
    if constexpr (std::is_same_v<T, bool>) {
      Lanes results = 0;
      for (int lane = 0; lane < kWarpSize; ++lane) results |= Lanes{value(lane)} << lane;
      predicate(slot) = (predicate(slot) & ~lanes) | (results & lanes);
    } else {
      alignas(64) Stored<T> results[kWarpSize];
      for (int lane = 0; lane < kWarpSize; ++lane) results[lane] = value(lane);
      if (lanes == kAllLanes) {
        std::memcpy(registers + slot, results, sizeof results);
      } else {
        blend(slot, lanes, results, sizeof results[0]);
      }
    }
  }

  // Prints the message with the kernel, the block, the warp and the instruction, and aborts.
  [[noreturn]] void fault(const std::string& message) const;

  Machine* machine = nullptr;
  int index = 0;
  char* registers = nullptr;
  std::uint32_t pc = 0;  // of the instruction being executed

  Lanes live = 0;
  std::vector<Group> runnable;
  std::vector<Group> waiting;  // at a collective or a barrier
  std::uint64_t instructions = 0;

  std::vector<PendingCopy> copies[kWarpSize];
  std::uint32_t committed_groups[kWarpSize] = {};

 private:
  void blend(Slot slot, Lanes lanes, const void* results, int bytes) const;
};

// Generic addresses from here on are in shared memory.
inline constexpr std::uint64_t kSharedWindow = std::uint64_t{1} << 59;
inline constexpr std::uint32_t kSharedBytes = 1 << 18;

using Dimensions = std::array<std::uint32_t, 3>;

struct Launch {
  const Program* program;
  Dimensions grid;
  Dimensions block;
  std::uint32_t dynamic_shared_bytes;
  std::vector<char> parameters;
  int device;
};

// The threads at the last block barrier, by their predicate.
struct BarrierVotes {
  int yes = 0;
  int no = 0;
};

// Both emulated devices run on one of these, one launch at a time.
struct Machine {
  void configure(const Settings& chosen);

  // Runs a kernel to its end, and adds what it did to `executed`.
  void run(const Launch& next);

  // One pseudo-random bit, fixed by the seed and the key.
  [[nodiscard]] bool coin(float key) const;

  Settings settings;
  Executed executed;
  GlobalMemory global;
  HappensBefore order;
  std::mt19937 random;

  const Launch* launch = nullptr;
  Dimensions block_index = {};
  BarrierVotes barrier_votes;
  Warp warps[kWarpSize];

  alignas(128) char shared[kSharedBytes] = {};
  bool is_shared_mapped[kSharedBytes] = {};
  History shared_histories[kSharedBytes / 4] = {};
};

// Runs a warp until each of its lanes has exited or reached a block barrier.
void run_to_barrier(Warp& warp);

}  // namespace warpmeans::emulator::ptx
