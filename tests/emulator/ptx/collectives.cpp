// Shuffles, votes and barriers. The schedulers run them once all their members have arrived.
#include <algorithm>
#include <bit>

#include "tests/emulator/ptx/decoder.hpp"

namespace warpmeans::emulator::ptx {
namespace {

enum class Shuffle { kUp, kDown, kButterfly, kIndex };

// Operands: result, whether its source was in range, value, lane or distance, and limits.
template <Shuffle Mode>
void shuffle(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto values = warp.read<std::uint32_t>(instruction.operands[2]);
  const auto selectors = warp.read<int>(instruction.operands[3]);
  const auto limits = warp.read<int>(instruction.operands[4]);
  const auto members = warp.read<Lanes>(instruction.members);
  int sources[kWarpSize];
  warp.write<bool>(instruction.operands[1], lanes, [&](int lane) {
    const int selector = selectors[lane] & 31;
    const int segment = limits[lane] >> 8 & 31;
    const int limit = (lane & segment) | (limits[lane] & 31 & ~segment);
    const int source = Mode == Shuffle::kUp          ? lane - selector
                       : Mode == Shuffle::kDown      ? lane + selector
                       : Mode == Shuffle::kButterfly ? lane ^ selector
                                                     : (lane & segment) | (selector & ~segment);
    const bool in_range = Mode == Shuffle::kUp ? source >= limit : source <= limit;
    sources[lane] = in_range ? source : lane;
    return in_range;
  });
  // What comes from a lane that takes no part is undefined, so it is poison.
  warp.write<std::uint32_t>(instruction.operands[0], lanes, [&](int lane) {
    const std::uint32_t takes_part = (members[lane] & lanes) >> sources[lane] & 1;
    return values[sources[lane]] | (takes_part - 1);
  });
}

bool decode_shuffle(Decoder& decoder, const std::string& name) {
  if (decoder.operands.size() == 5) decoder.operands.insert(decoder.operands.begin() + 1, "_");
  decoder.bind_target(0, 4);
  decoder.bind_target(1, 0);
  for (const int operand : {2, 3, 4}) decoder.bind_source(operand, 4);
  decoder.bind_members();
  if (name == "shfl.up") return decoder.handle(shuffle<Shuffle::kUp>);
  if (name == "shfl.down") return decoder.handle(shuffle<Shuffle::kDown>);
  if (name == "shfl.bfly") return decoder.handle(shuffle<Shuffle::kButterfly>);
  return name == "shfl.idx" && decoder.handle(shuffle<Shuffle::kIndex>);
}

// `Tally` takes the members that vote yes, and all the members.
template <class Tally>
bool decode_vote(Decoder& decoder, Tally /*tally*/) {
  using Result = std::invoke_result_t<Tally, Lanes, Lanes>;
  decoder.bind_target(0, std::is_same_v<Result, bool> ? 0 : 4);
  decoder.bind_source(1, 0);
  decoder.bind_members();
  return decoder.handle([](Warp& warp, const Instruction& instruction, Lanes lanes) {
    const Lanes yes = warp.predicate(instruction.operands[1]) & lanes;
    const auto members = warp.read<Lanes>(instruction.members);
    warp.write<Result>(instruction.operands[0], lanes, [&](int lane) {
      return Tally{}(members[lane] & yes, members[lane] & lanes);
    });
  });
}

bool decode_match(Decoder& decoder) {
  decoder.bind_target(0, 4);
  decoder.bind_source(1, 4);
  decoder.bind_members();
  return decoder.handle([](Warp& warp, const Instruction& instruction, Lanes lanes) {
    const auto values = warp.read<std::uint32_t>(instruction.operands[1]);
    const auto members = warp.read<Lanes>(instruction.members);
    warp.write<Lanes>(instruction.operands[0], lanes, [&](int lane) {
      Lanes equal = 0;
      for (int other = 0; other < kWarpSize; ++other) {
        equal |= Lanes{values[other] == values[lane]} << other;
      }
      return equal & members[lane] & lanes;
    });
  });
}

template <class T, class Combine>
void reduce_lanes(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto values = warp.read<T>(instruction.operands[1]);
  const auto members = warp.read<Lanes>(instruction.members);
  warp.write<T>(instruction.operands[0], lanes, [&](int lane) {
    T result = values[lane];
    for_each_lane(members[lane] & lanes & ~only(lane),
                  [&](int other) { result = Combine{}(result, values[other]); });
    return result;
  });
}

template <class T>
bool decode_reduction(Decoder& decoder, const std::string& name) {
  decoder.bind_target(0, 4);
  decoder.bind_source(1, 4);
  decoder.bind_members();
  const auto by = [&]<class Combine>(Combine) { return decoder.handle(reduce_lanes<T, Combine>); };
  if (name == "redux.add") return by([](T a, T b) -> T { return a + b; });
  if (name == "redux.min") return by([](T a, T b) { return std::min(a, b); });
  return name == "redux.max" && by([](T a, T b) { return std::max(a, b); });
}

void pass_warp_barrier(Warp& warp, const Instruction& instruction, Lanes lanes) {
  while (lanes != 0) {
    const Lanes members = warp.read<Lanes>(instruction.members)[std::countr_zero(lanes)];
    warp.machine->order.pass_warp_barrier(warp.index, members, (warp.live & ~members) == 0);
    lanes &= ~members;
  }
}

// Only barrier 0 of a whole block is known. A reducing barrier's vote is its operand 2.
bool decode_block_barrier(Decoder& decoder, const std::string& name) {
  decoder.instruction.flow = Flow::kBlockBarrier;
  if (name == "bar") {
    return decoder.operands == std::vector<std::string_view>{"0"} &&
           decoder.handle([](Warp&, const Instruction&, Lanes) {});
  }
  if (decoder.operands.size() != 3 || decoder.operands[1] != "0") return false;
  const auto reduce = [&]<class Tally>(Tally) {
    using Result = std::invoke_result_t<Tally, BarrierVotes>;
    decoder.bind_target(0, std::is_same_v<Result, bool> ? 0 : 4);
    decoder.bind_source(2, 0);
    return decoder.handle([](Warp& warp, const Instruction& instruction, Lanes lanes) {
      const Result result = Tally{}(warp.machine->barrier_votes);
      warp.write<Result>(instruction.operands[0], lanes, [result](int) { return result; });
    });
  };
  if (name == "bar.red.or") return reduce([](BarrierVotes votes) { return votes.yes > 0; });
  if (name == "bar.red.and") return reduce([](BarrierVotes votes) { return votes.no == 0; });
  return name == "bar.red.popc" && reduce([](BarrierVotes votes) { return votes.yes; });
}

}  // namespace

bool decode_collective(Decoder& decoder) {
  const std::string_view opcode = decoder.opcode;
  constexpr std::string_view kOpcodes[] = {"shfl", "vote", "match", "redux", "bar"};
  if (std::ranges::count(kOpcodes, opcode) == 0) return false;
  decoder.take("sync");
  const std::string name = decoder.name();
  if (opcode == "shfl") return decode_shuffle(decoder, name);
  if (opcode == "redux") {
    return decoder.types.at(0) == "s32" ? decode_reduction<std::int32_t>(decoder, name)
                                        : decode_reduction<std::uint32_t>(decoder, name);
  }
  if (name == "match.any") return decode_match(decoder);
  if (name == "vote.ballot") return decode_vote(decoder, [](Lanes yes, Lanes) { return yes; });
  if (name == "vote.any") return decode_vote(decoder, [](Lanes yes, Lanes) { return yes != 0; });
  if (name == "vote.all") {
    return decode_vote(decoder, [](Lanes yes, Lanes members) { return yes == members; });
  }
  if (name == "bar.warp") {
    decoder.bind_members(Flow::kWarpBarrier);
    return decoder.handle(pass_warp_barrier);
  }
  return opcode == "bar" && decode_block_barrier(decoder, name);
}

}  // namespace warpmeans::emulator::ptx
