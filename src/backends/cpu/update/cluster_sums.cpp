#include "backends/cpu/update/cluster_sums.hpp"

#include <algorithm>
#include <utility>

namespace warpmeans::cpu {
namespace {

int copies_for(const core::Memory& memory, const SumTable& table, ClusterSums::Shape shape) {
  const auto [k, values, workers, models] = shape;
  // Shared sums travel between the workers' caches at each move, and copies once per update. So
  // each worker gets its own while that takes little memory beside the input.
  const std::int64_t words = k * table.size;
  const std::int64_t private_words = std::max<std::int64_t>(1 << 15, values / 64 / workers);
  // The models divide that allowance, except that two copies fit in each one's own promise.
  const bool copied = words * (workers > 2 ? models : 1) <= private_words;
  const int wanted = copied ? workers : std::min(workers, divide_up(16 * workers, k));
  const std::size_t affordable = memory.available() / 2 / (words * sizeof(std::int64_t));
  return static_cast<int>(std::clamp<std::size_t>(affordable, 1, wanted));
}

}  // namespace

std::size_t ClusterSums::bytes(const core::Memory& memory, const SumTable& table, Shape shape) {
  return sizeof(std::int64_t) * shape.k * table.size * copies_for(memory, table, shape);
}

ClusterSums::ClusterSums(core::ThreadPool& threads, core::Memory& memory, const SumTable& table,
                         Shape shape)
    : k_(shape.k),
      slabs_{table, nullptr, false},
      copies_(copies_for(memory, table, shape)),
      words_(memory.take<std::int64_t>(k_ * slabs_.size * copies_)) {
  slabs_.words = words_.data();
  slabs_.shared = copies_ < shape.workers;
  clear(threads, shape.workers);
}

void ClusterSums::clear(core::ThreadPool& threads, int workers) {
  constexpr std::int64_t piece = 1 << 18;
  const auto size = static_cast<std::int64_t>(words_.size());
  threads.run(divide_up(size, piece), workers, [&](std::int64_t item, int /*worker*/) {
    std::fill_n(slabs_.words + item * piece, std::min(piece, size - item * piece), 0);
  });
}

Slabs ClusterSums::copy(int index) const {
  Slabs slabs = slabs_;
  slabs.words += std::int64_t{index} * k_ * slabs.size;
  return slabs;
}

void ClusterSums::apply(const Rows& rows, std::span<const Move> moves, int worker,
                        double* staged) const {
  apply_moves(rows, moves, copy(worker % copies_), staged);
}

std::vector<std::int64_t> ClusterSums::sizes() const {
  std::vector<std::int64_t> sizes(k_);
  for (int index = 0; index < copies_; ++index) {
    const Slabs slabs = copy(index);
    for (int cluster = 0; cluster < k_; ++cluster) {
      sizes[cluster] += slabs.of(cluster)[Slabs::count_word];
    }
  }
  return sizes;
}

bool ClusterSums::collect(int cluster) const {
  std::int64_t* total = slabs_.of(cluster);
  const std::int64_t size = slabs_.size;
  for (int index = 1; index < copies_; ++index) {
    std::int64_t* part = copy(index).of(cluster);
    if (part[Slabs::changed_word] == 0) continue;
    for (std::int64_t i = 0; i < size; ++i) total[i] += std::exchange(part[i], 0);
  }
  return std::exchange(total[Slabs::changed_word], 0) != 0 && total[Slabs::count_word] != 0;
}

bool ClusterSums::take_center(CenterFormat format, int cluster, const double* previous,
                              double* center) const {
  if (!collect(cluster)) return false;
  cpu::take_center(format, slabs_, slabs_.of(cluster), previous, center);
  return true;
}

void ClusterSums::add_to(std::int64_t* slabs) const {
  const std::int64_t words = k_ * slabs_.size;
  for (int index = 0; index < copies_; ++index) {
    std::transform(slabs, slabs + words, copy(index).words, slabs, std::plus{});
  }
}

}  // namespace warpmeans::cpu
