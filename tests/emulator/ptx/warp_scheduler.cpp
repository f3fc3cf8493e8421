// Runs the lanes of one warp: they part at branches, and wait for each other at collectives.
#include <algorithm>

#include "tests/emulator/ptx/machine.hpp"

namespace warpmeans::emulator::ptx {
namespace {

const Instruction& instruction_at(const Warp& warp, std::uint32_t pc) {
  return warp.machine->launch->program->code[pc];
}

void add_lanes(std::vector<Group>& groups, std::uint32_t pc, Lanes lanes) {
  if (lanes == 0) return;
  const auto there = std::ranges::find(groups, pc, &Group::pc);
  if (there == groups.end()) {
    groups.push_back({pc, lanes});
  } else {
    there->lanes |= lanes;
  }
}

void remove_lanes(std::vector<Group>& groups, Lanes lanes) {
  for (Group& group : groups) group.lanes &= ~lanes;
  std::erase_if(groups, [](const Group& group) { return group.lanes == 0; });
}

Lanes lanes_of(const std::vector<Group>& groups) {
  Lanes lanes = 0;
  for (const Group& group : groups) lanes |= group.lanes;
  return lanes;
}

// Those of `lanes` whose members have all exited or are `present`.
Lanes complete_lanes(const Warp& warp, const Instruction& instruction, Lanes lanes, Lanes present) {
  const auto members = warp.read<Lanes>(instruction.members);
  const Lanes absent = warp.live & ~present;
  Lanes complete = 0;
  Lanes named = 0;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    complete |= Lanes{(members[lane] & absent) == 0} << lane;
    named |= members[lane] & only(lane);
  }
  if ((lanes & ~named) != 0) warp.fault("a lane is missing from its own member mask");
  return complete & lanes;
}

// Executes the collectives and warp barriers at which all members now wait.
void release_complete(Warp& warp) {
  Lanes at_warp_barriers = 0;
  for (const Group& group : warp.waiting) {
    if (instruction_at(warp, group.pc).flow == Flow::kWarpBarrier) at_warp_barriers |= group.lanes;
  }
  Lanes released = 0;
  for (const Group& group : warp.waiting) {
    const Instruction& instruction = instruction_at(warp, warp.pc = group.pc);
    if (instruction.flow == Flow::kBlockBarrier) continue;
    const Lanes present = instruction.flow == Flow::kWarpBarrier ? at_warp_barriers : group.lanes;
    const Lanes complete = complete_lanes(warp, instruction, group.lanes, present);
    if (complete == 0) continue;
    instruction.run(warp, instruction, complete);
    add_lanes(warp.runnable, group.pc + 1, complete);
    released |= complete;
  }
  remove_lanes(warp.waiting, released);
}

// The `active` lanes of `group` branch, exit or begin to wait, and the others go on.
void part(Warp& warp, const Instruction& instruction, Group group, Lanes active) {
  add_lanes(warp.runnable, group.pc + 1, group.lanes & ~active);
  if (instruction.flow == Flow::kBranch)
    return add_lanes(warp.runnable, instruction.target, active);
  if (instruction.flow == Flow::kExit) {
    warp.live &= ~active;
  } else {
    add_lanes(warp.waiting, group.pc, active);
  }
  release_complete(warp);
}

// Runs lanes in step until they part. If other lanes could run too, only to the next basic block,
// where they may join these.
void run_group(Warp& warp, Group group, bool has_rivals) {
  const Instruction* const code = &instruction_at(warp, 0);
  const std::uint64_t limit = warp.machine->settings.instruction_limit;
  auto [pc, lanes] = group;
  do {
    const Instruction& instruction = code[warp.pc = pc];
    ++warp.instructions;
    const Lanes active = lanes & (warp.predicate(instruction.guard) ^ instruction.guard_inversion);
    const Flow flow = instruction.flow;
    if (active == 0) {
      ++pc;
    } else if (flow == Flow::kNext ||
               ((flow == Flow::kCollective || flow == Flow::kWarpBarrier) &&
                complete_lanes(warp, instruction, active, active) == active)) {
      instruction.run(warp, instruction, active);
      ++pc;
    } else {
      if (warp.instructions > limit) warp.fault("a warp does not end");
      if (flow != Flow::kBranch || active != lanes) {
        return part(warp, instruction, {pc, lanes}, active);
      }
      pc = instruction.target;
    }
  } while (!has_rivals || !code[pc].starts_basic_block);
  add_lanes(warp.runnable, pc, lanes);
}

}  // namespace

void run_to_barrier(Warp& warp) {
  while (!warp.runnable.empty()) {
    const Lanes runnable = lanes_of(warp.runnable);
    const Lanes leading = runnable & warp.machine->settings.leading_lanes;
    const Lanes eligible = leading != 0 ? leading : runnable;
    Group next = std::ranges::min(warp.runnable, {}, [&](const Group& group) {
      return (group.lanes & eligible) != 0 ? instruction_at(warp, group.pc).rank : UINT32_MAX;
    });
    next.lanes &= eligible;
    remove_lanes(warp.runnable, next.lanes);
    run_group(warp, next, next.lanes != eligible);
  }
  for (const Group& group : warp.waiting) {
    if (instruction_at(warp, warp.pc = group.pc).flow != Flow::kBlockBarrier) {
      warp.fault("deadlock: lanes wait for others of their warp that never come");
    }
  }
}

}  // namespace warpmeans::emulator::ptx
