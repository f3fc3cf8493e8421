// Decides what fits: where a call runs, how many rows a block has, how many models share a pass,
// and which optional copies are kept. Each choice changes time, never a result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/memory.hpp"
#include "warpmeans/device.hpp"
#include "warpmeans/metric.hpp"
#include "warpmeans/view.hpp"

namespace warpmeans::core {

enum class Place : std::uint8_t { reference, cpu, card };

/// What a call will ask for, beyond the shape of its input.
struct Demand {
  /// About how many distances it measures per row.
  double visits;
  /// The centers of its largest model.
  std::int64_t k = 0;
  /// What its result takes for each row, unless the caller has brought the memory.
  std::size_t result_bytes = 0;
  bool weighted = false;
  Metric metric = Metric::euclidean;
};

/// Below, `available` is what the call's budget has left at the moment.
class MemoryPlan {
 public:
  /// Chooses the place. `given` is the caller's limit. Throws OutOfMemory if the result alone is
  /// more than the process has.
  MemoryPlan(const AnyMatrix& points, const Device& device, std::optional<Budget> given,
             const Demand& demand);

  /// For work within a call, which has its place and its budget.
  MemoryPlan(Place place, const AnyMatrix& points, const Device& device, const Budget& budget,
             const Demand& demand);

  /// Sizes the blocks again, for other rows of the same kind.
  void resize(const AnyMatrix& points);

  [[nodiscard]] Place place() const { return place_; }
  /// The limit on working memory, in the place where the work runs.
  [[nodiscard]] const Budget& budget() const { return budget_; }

  /// Whether each pass takes the rows `block_rows` at a time. If not, they are one resident block.
  [[nodiscard]] bool streams() const { return block_rows_ > 0; }
  [[nodiscard]] std::int64_t block_rows() const { return block_rows_; }

  /// Whether blocks outlast a pass, so that they can keep labels, bounds and copies for the next.
  [[nodiscard]] bool blocks_last() const { return blocks_last_; }

  /// What a block that lasts may keep in optional copies: weights, row lengths and screen codes.
  [[nodiscard]] std::size_t copy_bytes(std::int64_t rows) const;

  /// Streams the rows and keeps nothing for each, so that any number of models fit in a batch.
  void keep_nothing();

  /// What the models of one batch may take together.
  [[nodiscard]] std::size_t batch_bytes(std::size_t available) const;

  /// For streamed rows, and models that need `model_bytes` to keep all their labels: what is then
  /// left for bounds, or nothing if the labels are not to be kept. Between Lloyd's passes little
  /// else needs memory; at other times seeding pools and silhouettes do.
  [[nodiscard]] std::optional<std::size_t> bytes_beside_labels(std::size_t model_bytes,
                                                               std::size_t available,
                                                               bool iterating) const;

  /// How many samples of `rows` rows to read from streamed rows at once, beside one model.
  [[nodiscard]] std::int64_t samples_per_read(std::int64_t rows, std::size_t model_bytes,
                                              std::size_t available) const;

  /// What a silhouette may plan its queries with.
  [[nodiscard]] std::size_t silhouette_bytes(std::size_t available) const;

 private:
  void plan_host(const Device& device, std::optional<Budget> given);
  void plan_card(const Device& device, std::optional<Budget> given);
  bool plan_card_if_better(const Device& device, std::optional<Budget> given);
  [[nodiscard]] bool fits(std::size_t bytes_per_row, std::size_t capacity) const;
  void size_blocks(bool all_fit);
  [[nodiscard]] std::size_t input_bytes() const { return points_.rows * row_bytes_; }

  AnyMatrix points_;
  std::size_t row_bytes_;
  Demand demand_;

  Place place_{};
  Budget budget_;
  /// What the call can expect to get beside its result. On a card it may be less than the budget.
  std::size_t capacity_ = 0;
  std::int64_t block_rows_ = 0;
  bool blocks_last_ = true;
};

/// A `memory_limit` of 0 is none.
inline std::optional<Budget> budget_of(std::size_t memory_limit) {
  return memory_limit != 0 ? std::optional(Budget{memory_limit}) : std::nullopt;
}

/// Whether host input is worth sending to a card.
bool gains_from_gpu(const AnyMatrix& points, double visits);

// Optional copies, of `bytes` each. `needed` is what the models that use one have yet to take.

/// The CPU's codes leave as much again for bounds and for the order of the rows.
inline bool keeps_row_codes(std::size_t bytes, std::size_t needed, std::size_t available) {
  return needed <= available && bytes <= (available - needed) / 2;
}

/// The float16 rows on a card, and Hamerly's bounds on the CPU.
inline bool fits_beside(std::size_t bytes, std::size_t needed, std::size_t available) {
  return bytes + needed <= available;
}

/// Each row's distance from the seeds, which would otherwise be measured twice.
inline bool keeps_seed_distances(std::size_t bytes, std::size_t available) {
  return bytes < available / 4;
}

/// The free memory of the card that would serve the points. The CUDA backend defines it. Throws
/// DeviceError if there is no such card.
std::size_t free_card_bytes(const AnyMatrix& points, const Device& device);

}  // namespace warpmeans::core
