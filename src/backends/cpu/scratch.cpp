#include "backends/cpu/scratch.hpp"

#include <algorithm>

namespace warpmeans::cpu {
namespace {

/// The hardware prefetches past the end of a worker's memory, and would take the next one's lines.
constexpr std::int64_t gap_values = 1024;

/// Lays a workspace out from `base` and returns its size. With a null `base`, only measures it.
std::int64_t lay_out(int cols, int k, std::byte* base, Workspace& space) {
  const std::int64_t panel = std::int64_t{panel_rows} * round_up(std::max(cols, 32), panel_rows);
  space.slots = round_up(k, panel_rows) + panel_rows;
  const std::int64_t slots = 2 * space.slots;
  std::int64_t used = 0;
  const auto place = [&]<class T>(T*& part, std::int64_t count) {
    part = base != nullptr ? reinterpret_cast<T*>(base + used) : nullptr;
    used += round_up(count * static_cast<std::int64_t>(sizeof(T)), 128);
  };
  place(space.scaled, panel);
  place(space.staged, Scratch::staged_rows(cols) * padded(cols));
  float* scores = nullptr;
  place(space.packed, panel);
  if (base != nullptr) std::fill_n(base, used, std::byte{0});
  place(space.columns, std::int64_t{panel_rows} * cols);
  place(scores, slots * panel_rows);
  place(space.listed, slots);
  place(space.survivors, slots);
  space.scores = scores;
  return used;
}

}  // namespace

int Scratch::staged_rows(int cols) {
  return round_up(divide_up(8 * most_staged_rows, padded(cols)), panel_rows);
}

std::size_t Scratch::bytes(int workers, int cols, int k) {
  Workspace unused{};
  return workers * lay_out(cols, k, nullptr, unused);
}

int Scratch::affordable(int workers, std::size_t budget, int cols, int k) {
  return static_cast<int>(std::clamp<std::size_t>(budget / 4 / bytes(1, cols, k), 1, workers));
}

Scratch::Scratch(core::Memory& memory, int workers, int cols, int k)
    : bytes_(memory.take<std::byte>(bytes(workers, cols, k))), workspaces_(workers) {
  std::byte* next = bytes_.data();
  for (Workspace& space : workspaces_) next += lay_out(cols, k, next, space);
}

PlainScratch::PlainScratch(core::Memory& memory, std::int64_t wanted, std::int64_t size)
    : stride_(round_up(size, 8) + gap_values),
      workers_(static_cast<int>(
          std::clamp<std::size_t>(memory.available() / (stride_ * sizeof(double)), 1, wanted))),
      values_(memory.take<double>(workers_ * stride_ - gap_values)) {
  std::ranges::fill(values_, 0.0);
}

}  // namespace warpmeans::cpu
