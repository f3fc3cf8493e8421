// The checks on every access of a kernel to memory: alignment, bounds and races.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "tests/emulator/ptx/machine.hpp"

namespace warpmeans::emulator::ptx {

// The addresses that the lanes of a warp give in one operand.
struct Addresses {
  Addresses(const Warp& warp, Slot base, bool wide, std::int32_t offset) {
    if (wide) {
      const auto bases = warp.read<std::uint64_t>(base);
      for (int lane = 0; lane < kWarpSize; ++lane) of[lane] = bases[lane] + offset;
    } else {
      const auto bases = warp.read<std::uint32_t>(base);
      for (int lane = 0; lane < kWarpSize; ++lane) of[lane] = bases[lane] + offset;
    }
  }

  Addresses(const Warp& warp, const Instruction& instruction, int operand)
      : Addresses(warp, instruction.operands[operand], instruction.wide_address,
                  instruction.offset) {}

  alignas(64) std::uint64_t of[kWarpSize];
};

// The accesses of one instruction to one space, each of `bytes` at a multiple of `alignment`.
class Accessor {
 public:
  Accessor(Warp& warp, Space space, bool strong, std::uint32_t bytes, std::uint32_t alignment)
      : warp_(warp),
        machine_(*warp.machine),
        space_(space),
        bytes_(bytes),
        alignment_(alignment),
        access_{machine_.order.now(),
                0,
                warp.pc,
                static_cast<std::uint32_t>(warp.index),
                0xf,
                strong,
                false} {}

  Accessor(Warp& warp, const Instruction& instruction, std::uint32_t bytes)
      : Accessor(warp, instruction.space, instruction.strong, bytes, bytes) {
    access_.noncoherent = instruction.noncoherent;
  }

  // Returns the bytes that `lanes` read.
  [[gnu::always_inline]] const char* read(std::uint64_t address, Lanes lanes) {
    const Place place = find(address, lanes);
    if (place.space == Space::kParameter) return place.data;
    if (place.space == Space::kGlobal) {
      machine_.executed.global_bytes_read += std::uint64_t{bytes_} * std::popcount(lanes);
      if (access_.strong) machine_.order.note_strong_read(access_, address);
    }
    const Time horizon = machine_.order.horizon(place.space);
    for (History& history : words(place)) {
      if (history.write.time >= horizon && races_with(history.write)) {
        report_race(warp_, history.write, access_, "a read", "a write");
      }
      note_read(history.read, horizon);
    }
    return place.data;
  }

  // A write that changes nothing races with no earlier write, so threads may all set one flag.
  [[gnu::always_inline]] void write(std::uint64_t address, int lane, const void* values) {
    const Place place = find(address, only(lane));
    if (place.space == Space::kGlobal) {
      machine_.executed.global_bytes_written += bytes_;
      if (access_.strong) machine_.order.note_strong_write(access_, address);
    }
    const Time horizon = machine_.order.horizon(place.space);
    for (History& history : words(place)) {
      if (history.write.time >= horizon && races_with(history.write) &&
          std::memcmp(place.data, values, bytes_) != 0) {
        report_race(warp_, history.write, access_, "a write", "a write");
      }
      if (history.read.time >= horizon && races_with(history.read)) {
        report_race(warp_, history.read, access_, "a write", "a read");
      }
      history.write = access_;
    }
    std::memcpy(place.data, values, bytes_);
  }

 private:
  struct Place {
    Space space;
    char* data;
    History* histories;
  };

  [[nodiscard]] std::span<History> words(const Place& place) const {
    return {place.histories, (bytes_ + 3) / 4};
  }

  [[gnu::always_inline]] Place find(std::uint64_t address, Lanes lanes) {
    if ((address & (alignment_ - 1)) != 0) refuse("is misaligned", address);
    access_.lanes = lanes;
    if (bytes_ < 4) access_.bytes = ((1U << bytes_) - 1) << address % 4;
    if (space_ == Space::kShared) return find_shared(address);
    if (space_ == Space::kParameter) return find_parameter(address);
    if (space_ == Space::kGeneric && address - kSharedWindow < kSharedBytes) {
      return find_shared(address - kSharedWindow);
    }
    if (!GlobalMemory::contains(address)) refuse("is not in device memory", address);
    const Region& region = machine_.global.region_of(address);
    const std::uint64_t offset = GlobalMemory::offset_of(address);
    if (offset >= region.bytes || offset + bytes_ > region.bytes) {
      refuse(region.bytes == 0 ? "is in freed memory" : "is out of bounds", address);
    }
    if (region.device != machine_.launch->device) refuse("is on another device", address);
    return {Space::kGlobal, &region.data[offset], &region.histories[offset / 4]};
  }

  [[gnu::always_inline]] Place find_shared(std::uint64_t address) {
    if (address > kSharedBytes - bytes_ || !machine_.is_shared_mapped[address] ||
        !machine_.is_shared_mapped[address + bytes_ - 1]) {
      refuse("is out of bounds of shared memory", address);
    }
    return {Space::kShared, &machine_.shared[address], &machine_.shared_histories[address / 4]};
  }

  Place find_parameter(std::uint64_t address) {
    const std::vector<char>& parameters = machine_.launch->parameters;
    if (address >= parameters.size() || address + bytes_ > parameters.size()) {
      refuse("is out of bounds of the parameters", address);
    }
    return {Space::kParameter, const_cast<char*>(&parameters[address]), nullptr};
  }

  // No barrier helps a noncoherent load: its bytes may not change during the whole launch.
  [[nodiscard, gnu::always_inline]] bool races_with(const Access& earlier) const {
    if ((earlier.bytes & access_.bytes) == 0 || (earlier.strong && access_.strong)) return false;
    return earlier.noncoherent || access_.noncoherent || !machine_.order.orders(earlier, access_);
  }

  // An earlier read that is not ordered before this one stays, since it can still race with a write
  // by this thread, while writes by other threads race with both.
  [[gnu::always_inline]] void note_read(Access& earlier, Time horizon) const {
    if (earlier.time < horizon ||
        (!earlier.noncoherent && machine_.order.orders(earlier, access_))) {
      earlier = access_;
    } else if (earlier.time == access_.time && earlier.warp == access_.warp &&
               earlier.bytes == access_.bytes && earlier.strong == access_.strong) {
      earlier.lanes |= access_.lanes;
    }
  }

  [[noreturn]] void refuse(const char* reason, std::uint64_t address) const {
    report_address(warp_, bytes_, address, reason);
  }

  [[noreturn]] static void report_address(const Warp& warp, std::uint32_t bytes,
                                          std::uint64_t address, const char* reason);
  [[noreturn]] static void report_race(const Warp& warp, Access earlier, Access later,
                                       const char* kind, const char* earlier_kind);

  Warp& warp_;
  Machine& machine_;
  Space space_;
  std::uint32_t bytes_;
  std::uint32_t alignment_;
  Access access_;
};

}  // namespace warpmeans::emulator::ptx
