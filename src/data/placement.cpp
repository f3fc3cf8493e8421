#include "data/placement.hpp"

#include <algorithm>
#include <optional>
#include <thread>

#include "kernels/common/rows.hpp"
#include "runtime/checks.hpp"
#include "runtime/host_memory.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans::core {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

std::size_t row_bytes(const AnyMatrix& points) { return points.cols * element_bytes(points.type); }

/// Cosine keeps a scale for each row, and weights a weight and a position.
std::size_t extras(const Task& task, const Demand& demand) {
  return (task.metric == Metric::cosine ? 8 : 0) + (demand.weighted ? 12 : 0);
}

/// What a call may take for its centers: about ten tables of float64. The heap holds as much again.
std::size_t center_bytes(const AnyMatrix& points, const Demand& demand) {
  return 80 * demand.k * (points.cols + 16);
}

/// A quarter of the room is left for what does not grow with the rows, or more if the centers need
/// it. But streaming takes a chunk and more sums, so it cannot help rows that take less than those.
bool fits(const AnyMatrix& points, const Demand& demand, std::size_t bytes_per_row,
          std::size_t room) {
  const std::size_t bytes = points.rows * bytes_per_row;
  if (bytes > room - room / 4) return false;
  const std::size_t rest = room / 8 + center_bytes(points, demand);
  return bytes + rest <= room || bytes <= rest;
}

Budget given_budget(const Task& task) {
  return task.budget != nullptr ? *task.budget : Budget::given(task.memory_limit);
}

Placement on_host(const Task& task, const Demand& demand) {
  const bool reference = task.device.kind() == Device::Kind::reference;
  Budget budget = given_budget(task);
  if (task.budget == nullptr && task.memory_limit == 0) {
    budget = default_budget(task.points, demand, task.device.threads());
  }
  const std::size_t result = budget.holds_results ? task.points.rows * demand.result_bytes : 0;
  budget.check(result);
  Placement placement{reference ? make_reference_backend : make_cpu_backend, budget,
                      budget.available() - result};
  // One model's labels and bounds, and a source's values.
  const std::size_t bytes =
      (reference ? 12 : 5) + (task.points.read ? row_bytes(task.points) : 0) + extras(task, demand);
  if (task.points.chunk_rows > 0 || !fits(task.points, demand, bytes, placement.room)) {
    placement.stream(task.points);
  }
  return placement;
}

Placement on_card(const Task& task, const Demand& demand) {
  const Budget budget = given_budget(task);
  Placement placement{make_cuda_backend, budget, budget.available()};
  if (task.points.space == MemorySpace::device) return placement;
  // The caller's allocator may hold memory that the card reports as taken.
  const std::size_t free = free_card_bytes(task);
  placement.room =
      std::min(placement.room, task.device.allocator() ? std::max(free, 256 * mebibyte) : free);
  // The values, one model and the scratch for seeding. A source is read into host memory first.
  const std::size_t bytes = row_bytes(task.points) + 21 + extras(task, demand);
  if (task.points.chunk_rows > 0 || !fits(task.points, demand, bytes, placement.room) ||
      (task.points.read &&
       !fits(task.points, demand, row_bytes(task.points) + 4, available_host_memory()))) {
    placement.stream(task.points);
  }
  return placement;
}

std::optional<Placement> on_card_if_better(const Task& task, const Demand& demand) {
  if (!gains_from_gpu(task.points, demand.visits)) return std::nullopt;
  try {
    const Placement placement = on_card(task, demand);
    // Streamed rows cross the link in each of some thirty passes, and small chunks are all
    // overhead.
    const bool gains =
        placement.chunk_rows == 0 ||
        (placement.room >= 64 * mebibyte && gains_from_gpu(task.points, demand.visits / 30));
    return gains ? std::optional(placement) : std::nullopt;
  } catch (const DeviceError&) {
    return std::nullopt;  // no driver, no card, or one that another process holds
  }
}

}  // namespace

void Placement::stream(const AnyMatrix& points) {
  // A chunk and the work on it get an eighth of the room, which leaves the rest to the models. Past
  // 64 MiB, its fixed costs are negligible. Under 8 KiB, they would make a call that cannot fit
  // crawl through a pass before it found out. A card holds the next chunk too.
  const std::size_t copies = on_card() ? 2 : 1;
  const std::size_t bytes = std::clamp(room / 8, mebibyte / 128, copies * 64 * mebibyte);
  const auto rows = static_cast<std::int64_t>(bytes / (copies * row_bytes(points) + 48));
  chunk_rows =
      std::clamp<std::int64_t>(rows, 1, points.chunk_rows > 0 ? points.chunk_rows : max_rows);
}

bool gains_from_gpu(const AnyMatrix& points, double visits) {
  // In the time that one value takes to cross the link, the CPU path meets about a hundred centers;
  // and below 1e10 terms it finishes before a CUDA context has started.
  const double terms = static_cast<double>(points.rows) * static_cast<double>(points.cols) * visits;
  return visits >= 100 && terms >= 1e10;
}

Budget default_budget(const AnyMatrix& points, const Demand& demand, int threads) {
  // Asking the system takes as long as a small call does, which needs only a few megabytes.
  const double size = 4.0 * static_cast<double>(points.cols) + 64 + demand.visits;
  if (static_cast<double>(points.rows) * size < 8e6) return {};
  const std::size_t stacks =
      8 * mebibyte * (threads > 0 ? threads : std::thread::hardware_concurrency());
  // The rest is the heap's share of the call, which optional buffers would otherwise take.
  std::size_t room = available_host_memory("/", stacks);
  room -= room / 16;
  const std::size_t spare = room - std::min<std::size_t>(room, points.rows * demand.result_bytes);
  return {.limit = room - std::min(center_bytes(points, demand), spare / 2), .holds_results = true};
}

Placement place(const Task& task, const Demand& demand) {
  const Device::Kind kind = task.device.kind();
  const bool on_device = task.points.space == MemorySpace::device;
  if (kind == Device::Kind::cuda || (kind == Device::Kind::best && on_device)) {
    return on_card(task, demand);
  }
  if (on_device) {
    throw DeviceError("the points are on a GPU, but a CPU device was named; use Device::best()");
  }
  if (kind == Device::Kind::best) {
    if (const auto placement = on_card_if_better(task, demand)) return *placement;
  }
  return on_host(task, demand);
}

}  // namespace warpmeans::core
