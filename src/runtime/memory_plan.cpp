#include "runtime/memory_plan.hpp"

#include <algorithm>
#include <thread>

#include "kernels/common/rows.hpp"
#include "runtime/checks.hpp"
#include "runtime/host_memory.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans::core {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// The most that a pass takes for each row of a block, besides its values.
constexpr std::size_t pass_bytes_per_row = 48;

/// Cosine keeps a scale for each row, and weights a weight and a position.
std::size_t factor_bytes(const Demand& demand) {
  return (demand.metric == Metric::cosine ? 8 : 0) + (demand.weighted ? 12 : 0);
}

/// What a call may take for its centers: about ten tables of float64. The heap holds as much again.
std::size_t center_bytes(std::int64_t cols, const Demand& demand) {
  return 80 * demand.k * (cols + 16);
}

/// The limit on host memory when the caller gives none.
Budget default_budget(const AnyMatrix& points, const Demand& demand, int threads) {
  // Asking the system takes as long as a small call does, which needs only a few megabytes.
  const double size = 4.0 * static_cast<double>(points.cols) + 64 + demand.visits;
  if (static_cast<double>(points.rows) * size < 8e6) return {};
  const std::size_t stacks =
      8 * mebibyte * (threads > 0 ? threads : std::thread::hardware_concurrency());
  // A sixteenth is left to the heap, since optional buffers would otherwise take everything.
  std::size_t bytes = available_host_memory("/", stacks);
  bytes -= bytes / 16;
  const std::size_t spare = less(bytes, points.rows * demand.result_bytes);
  return {.limit = bytes - std::min(center_bytes(points.cols, demand), spare / 2),
          .holds_results = true};
}

}  // namespace

bool gains_from_gpu(const AnyMatrix& points, double visits) {
  // In the time that one value takes to cross the link, the CPU path meets about a hundred centers;
  // and below 1e10 terms it finishes before a CUDA context has started.
  const double terms = static_cast<double>(points.rows) * static_cast<double>(points.cols) * visits;
  return visits >= 100 && terms >= 1e10;
}

MemoryPlan::MemoryPlan(const AnyMatrix& points, const Device& device, std::optional<Budget> given,
                       const Demand& demand)
    : points_(points), row_bytes_(points.cols * element_bytes(points.type)), demand_(demand) {
  if (demand.result_bytes > SIZE_MAX / 2 / std::max<std::int64_t>(points.rows, 1)) {
    throw OutOfMemory(SIZE_MAX, "no machine has that many");
  }
  const Device::Kind kind = device.kind();
  const bool on_device = points.space == MemorySpace::device;
  if (kind == Device::Kind::cuda || (kind == Device::Kind::best && on_device)) {
    plan_card(device, given);
  } else if (on_device) {
    throw DeviceError("the points are on a GPU, but a CPU device was named; use Device::best()");
  } else if (kind != Device::Kind::best || !plan_card_if_better(device, given)) {
    plan_host(device, given);
  }
}

MemoryPlan::MemoryPlan(Place place, const AnyMatrix& points, const Device& device,
                       const Budget& budget, const Demand& demand)
    : points_(points), row_bytes_(points.cols * element_bytes(points.type)), demand_(demand) {
  place == Place::card ? plan_card(device, budget) : plan_host(device, budget);
}

void MemoryPlan::plan_host(const Device& device, std::optional<Budget> given) {
  place_ = device.kind() == Device::Kind::reference ? Place::reference : Place::cpu;
  budget_ = given ? *given : default_budget(points_, demand_, device.threads());
  const std::size_t result = budget_.holds_results ? points_.rows * demand_.result_bytes : 0;
  budget_.check(result);
  capacity_ = budget_.available() - result;
  resize(points_);
}

void MemoryPlan::plan_card(const Device& device, std::optional<Budget> given) {
  place_ = Place::card;
  budget_ = given.value_or(Budget{});
  // The caller's allocator may hold memory that the card reports as taken.
  const bool on_host = points_.space == MemorySpace::host;
  const std::size_t assumed = std::max(on_host ? 0 : 2 * input_bytes(), 256 * mebibyte);
  const std::size_t free = free_card_bytes(points_, device);
  capacity_ = std::min(budget_.available(), device.allocator() ? std::max(free, assumed) : free);
  resize(points_);
}

void MemoryPlan::resize(const AnyMatrix& points) {
  points_ = points;
  const std::size_t factors = factor_bytes(demand_);
  if (place_ != Place::card) {
    // One model's labels and bounds, and a source's values.
    const std::size_t model = place_ == Place::reference ? 12 : 5;
    return size_blocks(fits(model + factors + (points.read ? row_bytes_ : 0), capacity_));
  }
  // The values, one model and the scratch for seeding. A source is read into host memory first.
  size_blocks(points.space == MemorySpace::device ||
              (fits(row_bytes_ + 21 + factors, capacity_) &&
               (!points.read || fits(row_bytes_ + 4, available_host_memory()))));
}

bool MemoryPlan::plan_card_if_better(const Device& device, std::optional<Budget> given) {
  if (!gains_from_gpu(points_, demand_.visits)) return false;
  try {
    plan_card(device, given);
  } catch (const DeviceError&) {
    return false;  // no driver, no card, or one that another process holds
  }
  // Streamed rows cross the link in each of some thirty passes, and small blocks are all overhead.
  return !streams() || (capacity_ >= 64 * mebibyte && gains_from_gpu(points_, demand_.visits / 30));
}

/// A quarter of the capacity is left for what does not grow with the rows, or more if the centers
/// need it. But a streamed block takes memory too, so streaming cannot help rows that take less.
bool MemoryPlan::fits(std::size_t bytes_per_row, std::size_t capacity) const {
  const std::size_t bytes = points_.rows * bytes_per_row;
  if (bytes > capacity - capacity / 4) return false;
  const std::size_t rest = capacity / 8 + center_bytes(points_.cols, demand_);
  return bytes + rest <= capacity || bytes <= rest;
}

void MemoryPlan::size_blocks(bool all_fit) {
  block_rows_ = 0;
  blocks_last_ = all_fit && points_.chunk_rows == 0 && points_.rows <= max_block_rows;
  if (blocks_last_) return;
  // A block and the work on it get an eighth of the capacity, which leaves the rest to the models.
  // Under 8 KiB, its fixed costs would make a call that cannot fit crawl through a pass before it
  // found out; past 64 MiB of values they are negligible. A card holds the next block too. The list
  // of blocks is on the heap, so it stays below 2^24.
  const bool card = place_ == Place::card;
  const std::size_t copies = card ? (points_.space == MemorySpace::host ? 2 : 0) : !!points_.read;
  const std::size_t rows =
      std::min(std::max(capacity_ / 8, mebibyte / 128) / (copies * row_bytes_ + pass_bytes_per_row),
               64 * mebibyte / (row_bytes_ + pass_bytes_per_row));
  block_rows_ =
      std::clamp(static_cast<std::int64_t>(rows), 1 + (points_.rows >> 24), max_block_rows);
  if (points_.chunk_rows > 0) block_rows_ = std::min(block_rows_, points_.chunk_rows);
  // A card waits for the link whatever it keeps. On the host, a block that lasts holds its scaling.
  const std::size_t blocks = divide_up(points_.rows, block_rows_);
  blocks_last_ = !card && 4 * static_cast<std::size_t>(points_.rows) < capacity_ &&
                 blocks * (1024 + 200 * points_.cols) <= capacity_ / 8;
}

void MemoryPlan::keep_nothing() {
  size_blocks(false);
  blocks_last_ = false;
}

std::size_t MemoryPlan::copy_bytes(std::int64_t rows) const {
  if (!streams()) return capacity_;
  // Copies last for the whole call, so they leave what refinement's coreset and the centers need.
  const std::size_t spare =
      less(capacity_, points_.rows * (points_.cols + 8) + center_bytes(points_.cols, demand_));
  return blocks_last_ ? spare / 4 / points_.rows * rows : 0;
}

std::size_t MemoryPlan::batch_bytes(std::size_t available) const {
  // A streamed pass is dear, so it serves as many models as fit.
  if (streams()) return std::min(capacity_, available) / 2;
  // Past a few times the size of the input, more models for each pass save no traffic. Some memory
  // stays free for seeding pools and silhouettes, and on a card for the float16 copy.
  if (place_ == Place::card) {
    const std::size_t copied = points_.space == MemorySpace::host ? input_bytes() : 0;
    return std::min(
        {std::max(4 * input_bytes(), 256 * mebibyte), available / 2, less(capacity_, copied) / 2});
  }
  const std::size_t kept_free =
      std::min(available / 2 + mebibyte / 2, std::max(available / 8, 32 * mebibyte));
  return std::min(std::max(points_.rows * points_.cols * sizeof(float), 64 * mebibyte),
                  less(available, kept_free));
}

std::optional<std::size_t> MemoryPlan::bytes_beside_labels(std::size_t model_bytes,
                                                           std::size_t available,
                                                           bool iterating) const {
  const std::size_t pass = block_rows_ * pass_bytes_per_row + mebibyte / 2 + 1024 * points_.cols;
  const std::size_t usable = iterating ? less(available, pass) : less(available, pass) / 4;
  if (!blocks_last_ || model_bytes > usable) return std::nullopt;
  return (usable - model_bytes) / 2;
}

std::int64_t MemoryPlan::samples_per_read(std::int64_t rows, std::size_t model_bytes,
                                          std::size_t available) const {
  // On a card with no limit set, the 2 GiB are all that bounds the host memory of a read.
  const std::size_t bytes = std::min(less(available, model_bytes) / 2, 2048 * mebibyte);
  return static_cast<std::int64_t>(std::max<std::size_t>(bytes / (rows * (row_bytes_ + 64)), 1));
}

std::size_t MemoryPlan::silhouette_bytes(std::size_t available) const {
  // A streamed block and its labels take their share later.
  return streams() ? std::min(capacity_, available) / 2 : available;
}

}  // namespace warpmeans::core
