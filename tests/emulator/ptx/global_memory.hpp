// Device memory. Its addresses are numbers that no host pointer can be, so the host cannot read it
// by mistake, and each one names its allocation, so that every access can be checked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "tests/emulator/ptx/races.hpp"

namespace warpmeans::emulator::ptx {

// Fresh memory is filled with this byte: NaN as a float and -1 as an integer.
inline constexpr int kPoison = 0xff;

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};

// From malloc, whose untouched pages cost nothing and which tests of the heap leave alone.
template <class T>
using Storage = std::unique_ptr<T[], Free>;

// An allocation's memory. Nothing is mapped if `bytes` is 0.
struct Region {
  Storage<char> data;
  Storage<History> histories;
  std::uint64_t bytes = 0;
  int device = 0;
};

class GlobalMemory {
 public:
  // The address is a multiple of 256 and of nothing larger. Null if the host is out of memory.
  void* map(std::size_t bytes, int device);
  void unmap(const void* address);

  static bool contains(std::uint64_t address) { return (address & kTag) != 0; }
  static std::uint64_t offset_of(std::uint64_t address) {
    return address % kRegionStride - kFirstOffset;
  }
  Region& region_of(std::uint64_t address) { return regions_[address / kRegionStride % kRegions]; }

  // Where the host finds the bytes at a device address. A host address is returned as it is.
  template <class T>
  T* on_host(T* pointer) {
    const auto address = reinterpret_cast<std::uint64_t>(pointer);
    if (!contains(address)) return pointer;
    if (region_of(address).bytes == 0) fault("queued work uses device memory that has been freed");
    return reinterpret_cast<T*>(region_of(address).data.get() + offset_of(address));
  }

 private:
  static constexpr std::uint64_t kTag = std::uint64_t{1} << 60;
  static constexpr std::uint64_t kRegionStride = std::uint64_t{1} << 40;
  static constexpr std::uint64_t kFirstOffset = kRegionStride / 2 + 256;
  static constexpr std::uint64_t kRegions = 1 << 14;

  Region regions_[kRegions];
  std::uint64_t last_mapped_ = 0;
};

}  // namespace warpmeans::emulator::ptx
