#include "tests/emulator/ptx/races.hpp"

#include <iterator>

namespace warpmeans::emulator::ptx {

Time HappensBefore::tick() {
  if (++now_ == 0) fault("the race detector's clock has run out; split the test");
  return now_;
}

void HappensBefore::start_launch() {
  launch_start_ = tick();
  blocks_.clear();
}

void HappensBefore::start_block() {
  block_start_ = phase_start_ = tick();
  blocks_.push_back({block_start_});
  fenced_ = {};
  has_observed_ = has_acquired_ = false;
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

void HappensBefore::pass_fence(int warp) {
  if (fenced_.all_before != phase_start_) fenced_ = {.all_before = phase_start_};
  fenced_.own_before = tick();
  fenced_.warps |= 1U << warp;
  has_acquired_ = has_observed_;
}

bool HappensBefore::was_received(const Access& earlier) const {
  if (!has_acquired_) return false;
  const Fenced& published =
      std::prev(std::ranges::upper_bound(blocks_, earlier.time, {}, &BlockRecord::start))
          ->published;
  return earlier.time < published.all_before ||
         (earlier.time < published.own_before && (published.warps >> earlier.warp & 1) != 0);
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
