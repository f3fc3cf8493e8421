#include "tests/emulator/ptx/races.hpp"

#include <algorithm>

namespace warpmeans::emulator::ptx {

Time HappensBefore::tick() {
  if (++now_ == 0) fault("the race detector's clock has run out; split the test");
  return now_;
}

void HappensBefore::start_launch() {
  launch_start_ = tick();
  published_.clear();
}

void HappensBefore::start_block() {
  block_start_ = phase_start_ = tick();
  observed_.clear();
  received_.clear();
}

void HappensBefore::pass_warp_barrier(int warp, Lanes members, bool whole_warp) {
  const Time time = tick();
  if (whole_warp) {
    warp_met_[warp] = time;
    return;
  }
  some_lanes_met_ = time;
  for_each_lane(members, [&](int lane) {
    for_each_lane(members, [&](int other) { lanes_met_[warp][lane][other] = time; });
  });
}

void HappensBefore::pass_fence(int warp, Lanes lanes) {
  Access place{};
  place.time = tick();
  place.lanes = lanes;
  place.warp = warp;
  // Lanes that run apart pass one fence at different times.
  Fence& last = last_fences_[warp];
  const Lanes earlier_lanes = last.phase_start == phase_start_ ? last.place.lanes : 0;
  last = {block_start_, phase_start_, warp_met_[warp], place};
  last.place.lanes |= earlier_lanes;

  std::erase_if(observed_, [&](const Receipt& receipt) {
    if (receipt.place.warp != place.warp || (receipt.place.lanes & ~lanes) != 0) return false;
    received_.push_back(receipt);
    received_.back().place.time = place.time;
    return true;
  });
}

void HappensBefore::note_strong_write(const Access& write, std::uint64_t address) {
  const Fence& fence = last_fences_[write.warp];
  if (fence.block_start != block_start_ || (write.lanes & fence.place.lanes) == 0) return;
  published_[address].push_back(fence);
  published_[address].back().place.lanes = write.lanes;
}

void HappensBefore::note_strong_read(const Access& read, std::uint64_t address) {
  const auto found = published_.find(address);
  if (found != published_.end()) observed_.push_back({read, found->second});
}

bool HappensBefore::was_received(const Access& earlier, const Access& later) const {
  const auto covers = [&](const Fence& fence) {
    if (earlier.time < fence.phase_start) return earlier.time >= fence.block_start;
    // The strong write that published the fence counts too, since the receiver has seen it.
    const Time end = fence.place.time + earlier.strong;
    return earlier.warp == fence.place.warp &&
           (earlier.time < fence.warp_met ||
            (earlier.time < end && earlier.lanes == fence.place.lanes));
  };
  return std::ranges::any_of(received_, [&](const Receipt& receipt) {
    return orders_in_block(receipt.place, later) && std::ranges::any_of(receipt.fences, covers);
  });
}

bool HappensBefore::lanes_have_met(const Access& earlier, const Access& later) const {
  bool met = true;
  for_each_lane(later.lanes, [&](int lane) {
    for_each_lane(earlier.lanes & ~only(lane),
                  [&](int other) { met &= earlier.time < lanes_met_[later.warp][lane][other]; });
  });
  return met;
}

const char* HappensBefore::parties(const Access& earlier, const Access& later) const {
  if (earlier.time < block_start_) return "blocks";
  return earlier.warp == later.warp ? "lanes" : "warps";
}

}  // namespace warpmeans::emulator::ptx
