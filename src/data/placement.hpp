// Where a call runs, in how much memory, and whether its rows stay there. None of it changes a
// result.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/part.hpp"

namespace warpmeans::core {

struct Placement {
  MakeBackend make;
  /// The limit on working memory, where the backend runs.
  Budget budget;
  /// What it can expect to get beside its result, which on a card may be less.
  std::size_t room;
  /// Rows taken at a time in each pass, or 0 if all stay with one backend.
  std::int64_t chunk_rows = 0;

  [[nodiscard]] bool on_card() const { return make == make_cuda_backend; }

  /// Sets `chunk_rows`.
  void stream(const AnyMatrix& points);
};

/// What a call asks of a backend, beyond its Task.
struct Demand {
  /// About how many distances it measures per row.
  double visits;
  /// The centers of its largest model.
  std::int64_t k = 0;
  /// What its result takes for each row, unless the caller has brought the memory.
  std::size_t result_bytes = 0;
  bool weighted = false;
};

/// Throws OutOfMemory if the result alone is more than the process has.
Placement place(const Task& task, const Demand& demand);

/// Whether host input is worth sending to a card.
bool gains_from_gpu(const AnyMatrix& points, double visits);

/// The limit on host memory when the caller gives none.
Budget default_budget(const AnyMatrix& points, const Demand& demand, int threads);

}  // namespace warpmeans::core
