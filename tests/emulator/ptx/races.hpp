// Finds data races: two accesses to one byte, not both strong and not both reads, that no barrier,
// fence or launch puts in order. Whether they went wrong in this run does not matter.
//
// Blocks run one at a time, so one clock serves: it ticks at each event that can order accesses.
// Each word remembers one read and one write, so a race can be missed. Of the fences, only the
// device-wide one orders anything.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "tests/emulator/ptx/program.hpp"

namespace warpmeans::emulator::ptx {

using Time = std::uint32_t;

struct Access {
  Time time;
  Lanes lanes;
  std::uint32_t pc : 21;
  std::uint32_t warp : 5;
  std::uint32_t bytes : 4;  // one bit for each byte of the word
  std::uint32_t strong : 1;
  std::uint32_t noncoherent : 1;
};

// Of four bytes. All zeros is a word that nothing has touched.
struct History {
  Access write;
  Access read;
};

class HappensBefore {
 public:
  void start_launch();
  void start_block();
  void pass_block_barrier() { phase_start_ = tick(); }
  void pass_warp_barrier(int warp, Lanes members, bool whole_warp);

  // A thread publishes earlier accesses by a fence and then a strong write. Another receives them
  // by a strong read of that address and then a fence.
  void pass_fence(int warp, Lanes lanes);
  void note_strong_write(const Access& write, std::uint64_t address);
  void note_strong_read(const Access& read, std::uint64_t address);

  [[nodiscard]] Time now() const { return now_; }

  // Accesses before this time cannot race with any to come.
  [[nodiscard]] Time horizon(Space space) const {
    if (space == Space::kShared) return phase_start_;
    return launch_start_;
  }

  // For an `earlier` access that is not before the horizon.
  [[nodiscard]] bool orders(const Access& earlier, const Access& later) const {
    return orders_in_block(earlier, later) || (!received_.empty() && was_received(earlier, later));
  }

  // "blocks", "warps" or "lanes".
  [[nodiscard]] const char* parties(const Access& earlier, const Access& later) const;

 private:
  // It covers the accesses of its own lanes, and those that a barrier had ordered before it.
  struct Fence {
    Time block_start = 0;
    Time phase_start = 0;
    Time warp_met = 0;
    Access place = {};
  };

  // The fences whose publications some lanes have read.
  struct Receipt {
    Access place;
    std::vector<Fence> fences;
  };

  [[nodiscard]] bool orders_in_block(const Access& earlier, const Access& later) const {
    if (earlier.time < phase_start_) return earlier.time >= block_start_;
    if (earlier.warp != later.warp) return false;
    if (earlier.lanes == later.lanes && (later.lanes & (later.lanes - 1)) == 0) return true;
    return earlier.time < warp_met_[later.warp] ||
           (earlier.time < some_lanes_met_ && lanes_have_met(earlier, later));
  }

  Time tick();
  [[nodiscard]] bool was_received(const Access& earlier, const Access& later) const;
  [[nodiscard]] bool lanes_have_met(const Access& earlier, const Access& later) const;

  Time now_ = 0;
  Time launch_start_ = 0;
  Time block_start_ = 0;
  Time phase_start_ = 0;
  Fence last_fences_[kWarpSize];
  std::map<std::uint64_t, std::vector<Fence>> published_;  // by address
  std::vector<Receipt> observed_;                          // awaiting the reader's fence
  std::vector<Receipt> received_;                          // at that fence

  // When each warp last passed a warp barrier whole, and when each pair of its lanes did.
  Time warp_met_[kWarpSize] = {};
  Time lanes_met_[kWarpSize][kWarpSize][kWarpSize] = {};
  Time some_lanes_met_ = 0;
};

}  // namespace warpmeans::emulator::ptx
