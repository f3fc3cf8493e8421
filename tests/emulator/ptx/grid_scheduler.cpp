// Runs a grid one block at a time, and a block one warp at a time from barrier to barrier. So warps
// drift as far apart as they can.
#include <algorithm>
#include <bit>
#include <cfenv>
#include <numeric>

#include "kernels/common/portable.hpp"
#include "tests/emulator/ptx/machine.hpp"

namespace warpmeans::emulator::ptx {
namespace {

std::uint32_t volume(const Dimensions& size) { return size[0] * size[1] * size[2]; }

Dimensions coordinates(std::uint32_t index, const Dimensions& size) {
  return {index % size[0], index / size[0] % size[1], index / size[0] / size[1]};
}

void arrange(std::vector<std::uint32_t>& indices, Order order, std::mt19937& random) {
  std::iota(indices.begin(), indices.end(), 0);
  if (order == Order::kReverse) std::ranges::reverse(indices);
  if (order == Order::kRandom) std::ranges::shuffle(indices, random);
}

void set_special(const Warp& warp, const Special& special) {
  const Launch& launch = *warp.machine->launch;
  const auto set = [&](auto value) { warp.write<std::uint32_t>(special.slot, kAllLanes, value); };
  const auto set_all = [&](std::uint32_t value) { set([value](int) { return value; }); };
  const std::string_view name = special.name;
  const int axis = name.back() - 'x';
  if (name.starts_with("%ctaid.")) return set_all(warp.machine->block_index[axis]);
  if (name.starts_with("%nctaid.")) return set_all(launch.grid[axis]);
  if (name.starts_with("%ntid.")) return set_all(launch.block[axis]);
  if (name.starts_with("%tid.")) {
    return set(
        [&](int lane) { return coordinates(warp.index * kWarpSize + lane, launch.block)[axis]; });
  }
  if (name == "%laneid") return set([](int lane) { return lane; });
  if (name == "%lanemask_eq") return set(only);
  if (name == "%lanemask_lt") return set([](int lane) { return only(lane) - 1; });
  if (name == "%lanemask_le") return set([](int lane) { return 2 * only(lane) - 1; });
  if (name == "%lanemask_ge") return set([](int lane) { return kAllLanes << lane; });
  fault("the interpreter does not know the register " + std::string(name));
}

void set_constant(const Warp& warp, const Constant& constant) {
  if (constant.bytes == 0) {
    warp.predicate(constant.slot) = constant.value != 0 ? kAllLanes : 0;
  } else if (constant.bytes == 4) {
    std::fill_n(warp.values<std::uint32_t>(constant.slot), kWarpSize, constant.value);
  } else {
    std::fill_n(warp.values<std::uint64_t>(constant.slot), kWarpSize, constant.value);
  }
}

class Grid {
 public:
  explicit Grid(Machine& machine)
      : machine_(machine),
        program_(*machine.launch->program),
        threads_(volume(machine.launch->block)),
        warps_(machine.warps, divide_up(threads_, kWarpSize)),
        warp_order_(warps_.size()),
        shared_(program_.static_shared) {
    shared_.push_back({program_.dynamic_shared_offset, machine.launch->dynamic_shared_bytes});
    map_shared(true);
    // Never freed, since pending work may run while the program's statics are destroyed.
    static auto* const files = static_cast<char*>(std::aligned_alloc(128, kRegisterFileBytes));
    if (warps_.size() * program_.register_bytes > kRegisterFileBytes) fault("too many registers");
    for (int index = 0; Warp& warp : warps_) {
      warp.machine = &machine;
      warp.registers = files + std::size_t{program_.register_bytes} * index;
      warp.index = index++;
      for (const Constant& constant : program_.constants) set_constant(warp, constant);
      for (const Special& special : program_.specials) set_special(warp, special);
    }
  }
  Grid(const Grid&) = delete;
  Grid& operator=(const Grid&) = delete;
  ~Grid() { map_shared(false); }

  void run_block() {
    start_block();
    do {
      arrange(warp_order_, machine_.settings.order, machine_.random);
      for (const std::uint32_t index : warp_order_) run_to_barrier(warps_[index]);
    } while (pass_barrier());
    for (const Warp& warp : warps_) machine_.executed.instructions += warp.instructions;
  }

 private:
  static constexpr std::size_t kRegisterFileBytes = std::size_t{64} << 20;

  void map_shared(bool mapped) {
    for (const Span span : shared_) {
      std::fill_n(machine_.is_shared_mapped + span.offset, span.bytes, mapped);
    }
  }

  void start_block() {
    machine_.order.start_block();
    for (const Span span : shared_) std::memset(machine_.shared + span.offset, kPoison, span.bytes);
    for (Warp& warp : warps_) {
      const int lanes = std::min(kWarpSize, static_cast<int>(threads_) - warp.index * kWarpSize);
      warp.live = kAllLanes >> (kWarpSize - lanes);
      warp.runnable = {{0, warp.live}};
      warp.instructions = 0;
      for (auto& copies : warp.copies) copies.clear();
      for (const Special& special : program_.specials) {
        if (special.name.starts_with("%ctaid")) set_special(warp, special);
      }
    }
  }

  // False if no thread waits, because all have exited.
  bool pass_barrier() {
    const Instruction* barrier = nullptr;
    machine_.barrier_votes = {};
    for (Warp& warp : warps_) {
      for (const Group& group : warp.waiting) {
        const Instruction& reached = program_.code[warp.pc = group.pc];
        if (barrier != nullptr && barrier != &reached) {
          warp.fault("divergent barrier: other threads wait at" +
                     describe(program_.statements[barrier - program_.code.data()]));
        }
        barrier = &reached;
        const Lanes yes = warp.predicate(reached.operands[2]);
        machine_.barrier_votes.yes += std::popcount(group.lanes & yes);
        machine_.barrier_votes.no += std::popcount(group.lanes & ~yes);
      }
    }
    if (barrier == nullptr) return false;
    machine_.order.pass_block_barrier();
    for (Warp& warp : warps_) {
      std::swap(warp.runnable, warp.waiting);
      for (Group& group : warp.runnable) {
        barrier->run(warp, *barrier, group.lanes);
        ++group.pc;
      }
    }
    return true;
  }

  Machine& machine_;
  const Program& program_;
  std::uint32_t threads_;
  std::span<Warp> warps_;
  std::vector<std::uint32_t> warp_order_;
  std::vector<Span> shared_;
};

}  // namespace

void Machine::run(const Launch& next) {
  // A card does not share the calling thread's rounding mode or its flushing of subnormals.
  std::fenv_t callers;
  std::fegetenv(&callers);
  std::fesetenv(FE_DFL_ENV);
  launch = &next;
  order.start_launch();
  std::vector<std::uint32_t> blocks(volume(next.grid));
  // CUB's scan waits for blocks of lower index. Cards start those first, but CUDA does not say so.
  arrange(blocks, next.program->name.starts_with("cub::") ? Order::kForward : settings.order,
          random);
  Grid grid(*this);
  for (const std::uint32_t block : blocks) {
    block_index = coordinates(block, next.grid);
    grid.run_block();
  }
  std::fesetenv(&callers);
}

}  // namespace warpmeans::emulator::ptx
