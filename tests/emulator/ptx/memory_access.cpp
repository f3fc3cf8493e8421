// Loads, stores, atomics, asynchronous copies and fences.
#include "tests/emulator/ptx/memory_access.hpp"

#include <bit>
#include <sstream>

#include "tests/emulator/ptx/decoder.hpp"

namespace warpmeans::emulator::ptx {

void Accessor::report_address(const Warp& warp, std::uint32_t bytes, std::uint64_t address,
                              const char* reason) {
  std::ostringstream message;
  message << "an access of " << bytes << " bytes at 0x" << std::hex << address << ' ' << reason;
  warp.fault(message.str());
}

void Accessor::report_race(const Warp& warp, Access earlier, Access later, const char* kind,
                           const char* earlier_kind) {
  const Machine& machine = *warp.machine;
  if (earlier.noncoherent || later.noncoherent) {
    warp.fault("__ldg reads memory that the same launch writes; the other access is" +
               describe(machine.launch->program->statements[earlier.pc]));
  }
  warp.fault(std::string("race between ") + machine.order.parties(earlier, later) + ": " + kind +
             " is not ordered after " + earlier_kind + " at" +
             describe(machine.launch->program->statements[earlier.pc]));
}

namespace {

// `Register` may be wider than `T`. Neighboring lanes that read one address are checked once.
template <class T, class Register, int Elements>
void load(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Addresses addresses(warp, instruction, Elements);
  Accessor accessor(warp, instruction, Elements * sizeof(T));
  Lanes differing = 1;
  for (int lane = 1; lane < kWarpSize; ++lane) {
    differing |= Lanes{addresses.of[lane] != addresses.of[lane - 1]} << lane;
  }
  while (lanes != 0) {
    const int first = std::countr_zero(lanes);
    const Lanes later = differing & ~(2 * only(first) - 1);
    const Lanes readers = lanes & ~later & (later - 1);
    lanes &= ~readers;
    const auto* values = reinterpret_cast<const T*>(accessor.read(addresses.of[first], readers));
    for (int element = 0; element < Elements; ++element) {
      auto* target = warp.values<Register>(instruction.operands[element]);
      const auto value = static_cast<Register>(values[element]);
      if (readers == kAllLanes) {
        std::fill_n(target, kWarpSize, value);
      } else {
        for_each_lane(readers, [&](int lane) { target[lane] = value; });
      }
    }
  }
}

template <class T, class Register, int Elements>
void store(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Addresses addresses(warp, instruction, 0);
  Accessor accessor(warp, instruction, Elements * sizeof(T));
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    T values[Elements];
    for (int element = 0; element < Elements; ++element) {
      values[element] =
          static_cast<T>(warp.values<Register>(instruction.operands[1 + element])[lane]);
    }
    accessor.write(addresses.of[lane], lane, values);
  }
}

template <class T, class Register, int Elements>
Handler transfer(bool loads) {
  return loads ? load<T, Register, Elements> : store<std::make_unsigned_t<T>, Register, Elements>;
}

template <class T, class Register>
Handler transfer(bool loads, int elements) {
  if (elements == 1) return transfer<T, Register, 1>(loads);
  return elements == 2 ? transfer<T, Register, 2>(loads) : transfer<T, Register, 4>(loads);
}

template <class Register>
Handler transfer(std::string_view type, bool loads, int elements) {
  if (type == "s8") return transfer<std::int8_t, Register>(loads, elements);
  if (type == "s16") return transfer<std::int16_t, Register>(loads, elements);
  if (type == "s32") return transfer<std::int32_t, Register>(loads, elements);
  switch (type_bytes(type)) {
    case 1: return transfer<std::uint8_t, Register>(loads, elements);
    case 2: return transfer<std::uint16_t, Register>(loads, elements);
    case 4: return transfer<std::uint32_t, Register>(loads, elements);
    default: return transfer<std::uint64_t, std::uint64_t>(loads, elements);
  }
}

bool decode_transfer(Decoder& decoder) {
  const bool loads = decoder.opcode == "ld";
  const int elements = decoder.take("v4") ? 4 : decoder.take("v2") ? 2 : 1;
  const std::string_view type = decoder.types.at(0);
  if (!decoder.modifiers.empty() || type_bytes(type) > 8) return false;
  const int first = loads ? 0 : 1;
  int bytes = type_bytes(type);
  for (int i = 0; i < elements; ++i) bytes = decoder.register_bytes(first + i, bytes);
  for (int i = 0; i < elements; ++i) {
    loads ? decoder.bind_target(i, bytes) : decoder.bind_source(1 + i, bytes);
  }
  decoder.bind_address(loads ? elements : 0);
  return decoder.handle(bytes == 8 ? transfer<std::uint64_t>(type, loads, elements)
                                   : transfer<std::uint32_t>(type, loads, elements));
}

// `Update` takes the old value and the instruction's two values, and returns the new one.
template <class T, class Update>
void update_atomically(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Addresses addresses(warp, instruction, 1);
  Accessor accessor(warp, instruction, sizeof(T));
  // CUDA leaves the order of lanes open.
  const bool ascends = warp.machine->settings.order == Order::kForward;
  while (lanes != 0) {
    const int lane =
        ascends ? std::countr_zero(lanes) : static_cast<int>(std::bit_width(lanes)) - 1;
    lanes &= ~only(lane);
    const T old = *reinterpret_cast<const T*>(accessor.read(addresses.of[lane], only(lane)));
    const T updated = Update{}(old, warp.values<T>(instruction.operands[2])[lane],
                               warp.values<T>(instruction.operands[3])[lane]);
    accessor.write(addresses.of[lane], lane, &updated);
    warp.values<T>(instruction.operands[0])[lane] = old;
  }
}

template <class T>
bool decode_atomic(Decoder& decoder) {
  const auto update = [&]<class Update>(Update) {
    return decoder.handle(update_atomically<T, Update>);
  };
  if (decoder.opcode == "red") decoder.operands.insert(decoder.operands.begin(), "_");
  if (decoder.operands.size() == 3) decoder.operands.emplace_back("0");
  decoder.instruction.strong = true;
  decoder.bind_target(0, sizeof(T));
  decoder.bind_address(1);
  decoder.bind_source(2, sizeof(T));
  decoder.bind_source(3, sizeof(T));
  const std::string_view name = decoder.modifiers.size() == 1 ? decoder.modifiers[0] : "";
  if (name == "add") return update([](T old, T b, T) -> T { return old + b; });
  if constexpr (std::is_integral_v<T>) {
    if (name == "min") return update([](T old, T b, T) { return std::min(old, b); });
    if (name == "max") return update([](T old, T b, T) { return std::max(old, b); });
    if (name == "or") return update([](T old, T b, T) -> T { return old | b; });
    if (name == "inc") return update([](T old, T b, T) -> T { return old >= b ? 0 : old + 1; });
    if (name == "cas") return update([](T old, T b, T c) { return old == b ? c : old; });
  }
  return false;
}

// The target of a copy is poisoned when it starts, and filled only when its group is waited for.
// Operands: target, source, bytes, bytes to read, and the source's offset.
void start_copy(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Addresses targets(warp, instruction, 0);
  const Addresses sources(warp, instruction.operands[1], true,
                          warp.read<std::int32_t>(instruction.operands[4])[0]);
  const std::uint32_t bytes = warp.read<std::uint32_t>(instruction.operands[2])[0];
  Accessor shared(warp, Space::kShared, false, bytes, bytes);
  char poison[sizeof PendingCopy::data];
  std::memset(poison, kPoison, sizeof poison);
  for_each_lane(lanes, [&](int lane) {
    const std::uint32_t read_bytes = warp.read<std::uint32_t>(instruction.operands[3])[lane];
    if (read_bytes > bytes) warp.fault("cp.async reads more bytes than it writes");
    PendingCopy copy{
        static_cast<std::uint32_t>(targets.of[lane]), bytes, warp.committed_groups[lane], {}};
    if (read_bytes > 0) {
      Accessor global(warp, Space::kGlobal, false, read_bytes, bytes);
      std::memcpy(copy.data, global.read(sources.of[lane], only(lane)), read_bytes);
    }
    shared.write(copy.target, lane, poison);
    warp.copies[lane].push_back(copy);
  });
}

void commit_copies(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) {
  for_each_lane(lanes, [&](int lane) { ++warp.committed_groups[lane]; });
}

// The operand is the number of groups that may stay pending.
void wait_for_copies(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const std::uint32_t pending = warp.read<std::uint32_t>(instruction.operands[0])[0];
  for_each_lane(lanes, [&](int lane) {
    std::vector<PendingCopy>& copies = warp.copies[lane];
    auto copy = copies.begin();
    for (; copy != copies.end() && warp.committed_groups[lane] - copy->group > pending; ++copy) {
      Accessor(warp, Space::kShared, false, copy->bytes, copy->bytes)
          .write(copy->target, lane, copy->data);
    }
    copies.erase(copies.begin(), copy);
  });
}

bool decode_copy(Decoder& decoder) {
  const std::string name = decoder.name();
  if (name == "cp.async.commit_group") return decoder.handle(commit_copies);
  if (name == "cp.async.wait_group") {
    decoder.bind_source(0, 4);
    return decoder.handle(wait_for_copies);
  }
  if (name == "cp.async.wait_all") {
    decoder.operands = {"0"};
    decoder.bind_source(0, 4);
    return decoder.handle([](Warp& warp, const Instruction& instruction, Lanes lanes) {
      commit_copies(warp, instruction, lanes);
      wait_for_copies(warp, instruction, lanes);
    });
  }
  if (name != "cp.async") return false;
  if (decoder.operands.size() == 3) decoder.operands.push_back(decoder.operands[2]);
  const auto source = split(decoder.operands[1], "[]+");
  decoder.operands[1] = source[0];
  decoder.operands.push_back(source.size() > 1 ? source[1] : "0");
  decoder.bind_address(0);
  decoder.bind_source(1, 8);
  for (const int operand : {2, 3, 4}) decoder.bind_source(operand, 4);
  return decoder.handle(start_copy);
}

bool decode_address_conversion(Decoder& decoder) {
  using Address = std::uint64_t;
  if (decoder.instruction.space == Space::kGlobal) {
    return decoder.lanewise([](Address address) { return address; });
  }
  if (decoder.instruction.space != Space::kShared) return false;
  if (decoder.take("to")) return decoder.lanewise([](Address a) { return a - kSharedWindow; });
  return decoder.lanewise([](Address offset) { return offset + kSharedWindow; });
}

// Takes the modifiers that any access may have.
void take_qualifiers(Decoder& decoder) {
  Instruction& instruction = decoder.instruction;
  if (decoder.take("global")) instruction.space = Space::kGlobal;
  if (decoder.take("shared")) instruction.space = Space::kShared;
  if (decoder.take("param")) instruction.space = Space::kParameter;
  instruction.strong = decoder.take("volatile") || decoder.take("relaxed");
  instruction.noncoherent = decoder.take("nc");
  for (const char* hint : {"gpu", "ca", "cg", "L2::128B"}) decoder.take(hint);
}

}  // namespace

bool decode_access(Decoder& decoder) {
  const std::string_view opcode = decoder.opcode;
  if (decoder.name() == "membar.gl") {
    return decoder.handle([](Warp& warp, const Instruction&, Lanes lanes) {
      warp.machine->order.pass_fence(warp.index, lanes);
    });
  }
  // Launches never overlap here, so griddepcontrol has nothing to wait for.
  if (decoder.name() == "membar.cta" || opcode == "nanosleep" || opcode == "griddepcontrol") {
    return decoder.handle([](Warp&, const Instruction&, Lanes) {});
  }
  const bool is_transfer = opcode == "ld" || opcode == "st";
  const bool is_atomic = opcode == "atom" || opcode == "red";
  if (!is_transfer && !is_atomic && opcode != "cp" && opcode != "cvta") return false;
  take_qualifiers(decoder);
  if (is_transfer) return decode_transfer(decoder);
  if (opcode == "cp") return decode_copy(decoder);
  if (opcode == "cvta") return decode_address_conversion(decoder);
  const std::string_view type = decoder.types.at(0);
  if (type == "f64") return decode_atomic<double>(decoder);
  return with_integer(type, [&]<class T>(T) {
    if constexpr (sizeof(T) >= 4) return decode_atomic<T>(decoder);
    return false;
  });
}

}  // namespace warpmeans::emulator::ptx
