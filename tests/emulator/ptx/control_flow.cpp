// Orders a kernel's basic blocks so that diverged lanes meet again as early as they can.
#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "tests/emulator/ptx/program.hpp"

namespace warpmeans::emulator::ptx {
namespace {

// A basic block is named by the index of its first instruction.
using Nodes = std::vector<std::uint32_t>;

bool ends_basic_block(const Instruction& instruction) {
  return instruction.flow == Flow::kBranch || instruction.flow == Flow::kExit;
}

// Tarjan's algorithm, on the part of a graph that lies within `nodes`.
class Components {
 public:
  Components(const std::vector<Nodes>& successors, std::span<const std::uint32_t> nodes)
      : successors_(successors), depths_(successors.size(), kDone) {
    for (const std::uint32_t node : nodes) depths_[node] = kUnseen;
    for (const std::uint32_t node : nodes) visit(node);
    std::ranges::reverse(found);
  }

  // The strongly connected components in topological order. Each starts with its entry.
  std::vector<Nodes> found;

 private:
  static constexpr int kUnseen = -1;
  static constexpr int kDone = std::numeric_limits<int>::max();

  // Returns the least depth on the stack that `node` reaches.
  int visit(std::uint32_t node) {
    if (depths_[node] != kUnseen) return depths_[node];
    const int depth = depths_[node] = static_cast<int>(stack_.size());
    stack_.push_back(node);
    int least = depth;
    for (const std::uint32_t next : successors_[node]) least = std::min(least, visit(next));
    if (least < depth) return least;
    for (const std::uint32_t member : found.emplace_back(stack_.begin() + depth, stack_.end())) {
      depths_[member] = kDone;
    }
    stack_.resize(depth);
    return kDone;
  }

  const std::vector<Nodes>& successors_;
  std::vector<int> depths_;
  Nodes stack_;
};

// Bourdoncle's weak topological order: a loop precedes its exits, and branches precede their join.
void append_in_order(const std::vector<Nodes>& successors, std::span<const std::uint32_t> nodes,
                     Nodes& order) {
  const Components components(successors, nodes);
  for (const Nodes& loop : components.found) {
    order.push_back(loop.front());
    if (loop.size() > 1) append_in_order(successors, std::span(loop).subspan(1), order);
  }
}

}  // namespace

void analyze_control_flow(std::vector<Instruction>& code) {
  for (std::uint32_t pc = 0; pc < code.size(); ++pc) {
    if (pc == 0 || ends_basic_block(code[pc - 1])) code[pc].starts_basic_block = true;
    if (code[pc].flow == Flow::kBranch) code[code[pc].target].starts_basic_block = true;
  }

  Nodes nodes;
  std::vector<Nodes> successors(code.size());
  for (std::uint32_t pc = 0; pc < code.size(); ++pc) {
    const Instruction& instruction = code[pc];
    if (instruction.starts_basic_block) nodes.push_back(pc);
    if (instruction.flow == Flow::kBranch) successors[nodes.back()].push_back(instruction.target);
    const bool falls_through = !ends_basic_block(instruction) || instruction.guard != kTrue;
    if (falls_through && code[pc + 1].starts_basic_block) {
      successors[nodes.back()].push_back(pc + 1);
    }
  }

  Nodes order;
  append_in_order(successors, nodes, order);
  std::uint32_t rank = 0;
  for (std::uint32_t pc : order) {
    do {
      code[pc].rank = rank++;
    } while (++pc < code.size() && !code[pc].starts_basic_block);
  }
}

}  // namespace warpmeans::emulator::ptx
