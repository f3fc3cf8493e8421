#include "tests/emulator/ptx/global_memory.hpp"

#include <cstring>
#include <utility>

namespace warpmeans::emulator::ptx {

void* GlobalMemory::map(std::size_t bytes, int device) {
  Region region{
      Storage<char>(static_cast<char*>(std::malloc(bytes))),
      Storage<History>(static_cast<History*>(std::calloc(bytes / 4 + 1, sizeof(History)))), bytes,
      device};
  if (!region.data || !region.histories) return nullptr;
  std::memset(region.data.get(), kPoison, bytes);
  // Addresses are used in turn, so that a stale one stays invalid for as long as it can.
  for (std::uint64_t tries = 0; tries < kRegions; ++tries) {
    last_mapped_ = (last_mapped_ + 1) % kRegions;
    if (regions_[last_mapped_].bytes > 0) continue;
    regions_[last_mapped_] = std::move(region);
    return reinterpret_cast<void*>(kTag + last_mapped_ * kRegionStride + kFirstOffset);
  }
  return nullptr;
}

void GlobalMemory::unmap(const void* address) {
  region_of(reinterpret_cast<std::uint64_t>(address)) = {};
}

}  // namespace warpmeans::emulator::ptx
