// What preprocessing asks of a backend: each call is about one pass over the data.
//
// A backend serves one public call on one matrix. Spans and vectors are on the host, and every call
// waits for its work. reference.cpp defines each result. Sums may be taken in any order; all else
// must match it bit for bit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "backends/backend.hpp"
#include "kernels/common/columns/column_sums.hpp"
#include "kernels/common/columns/step_formulas.hpp"

namespace warpmeans::preprocess {

/// Rows from `first` up to `end`.
struct RowRange {
  std::int64_t first;
  std::int64_t end;

  [[nodiscard]] std::int64_t size() const { return end - first; }
};

/// (x - origin) * weights + offset.
struct Projection {
  std::vector<Coefficients> origin;
  /// origin.size() x offset.size(), row-major.
  std::vector<double> weights;
  std::vector<double> offset;
};

inline constexpr std::int64_t no_fault = std::numeric_limits<std::int64_t>::max();

class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::vector<ColumnSums> sum_columns(RowRange range, Curve curve,
                                              std::span<const ColumnScaling> scalings) = 0;

  /// Whether every value is `usable`, if the backend has a quicker way to tell than `sum_columns`.
  virtual bool surely_usable() { return false; }

  /// `ranks` has equally many for each column in turn, counted from 0. Returns the `rank_value`
  /// that each would have if its column were sorted.
  virtual std::vector<double> select(std::span<const std::int64_t> ranks) = 0;

  /// The sum of the outer products of the rows under Formula::subtract: d x d, row-major. Only the
  /// diagonal and what is above it are specified.
  virtual std::vector<double> scatter(std::span<const Coefficients> origin) = 0;

  // These write where the input lives. They return the index of the first result at fault, or
  // `no_fault`; after a fault the output is unspecified.
  virtual std::int64_t map_values(Formula formula, std::span<const Coefficients> columns,
                                  StepOutput output) = 0;
  virtual std::int64_t scale_rows(StepOutput output) = 0;
  virtual std::int64_t project(const Projection& projection, StepOutput output) = 0;

  /// Memory for a result, where the input lives. It may outlive the backend.
  virtual detail::Allocation allocate_result(std::size_t bytes) = 0;
};

/// What the reference and the CPU share.
class HostBackend : public Backend {
 public:
  explicit HostBackend(const core::Task& task)
      : allocator_(task.device.allocator() ? task.device.allocator() : core::host_allocator()),
        memory_(allocator_, MemorySpace::host, nullptr, task.memory_limit),
        monitor_(*task.monitor),
        rows_(rows_of(task.points)) {}

  detail::Allocation allocate_result(std::size_t bytes) final {
    return core::allocate(allocator_, bytes, MemorySpace::host, nullptr);
  }

 protected:
  std::shared_ptr<Allocator> allocator_;
  core::Memory memory_;
  core::Monitor& monitor_;
  Rows rows_;
};

std::unique_ptr<Backend> make_reference_backend(const core::Task& task);
std::unique_ptr<Backend> make_cpu_backend(const core::Task& task);

/// Throws DeviceError if device input is not on the named card.
std::unique_ptr<Backend> make_cuda_backend(const core::Task& task);

}  // namespace warpmeans::preprocess
