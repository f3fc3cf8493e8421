#pragma once

#include <cfenv>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "data/placement.hpp"
#include "runtime/ranks.hpp"
#include "warpmeans/buffer.hpp"

namespace warpmeans::core {

/// Holds the default floating-point modes for one call. A program built with -ffast-math flushes
/// tiny values to zero, which would change bits.
class DefaultFloatModes {
 public:
  DefaultFloatModes() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatModes() { std::fesetenv(&callers_); }
  DefaultFloatModes(const DefaultFloatModes&) = delete;
  DefaultFloatModes& operator=(const DefaultFloatModes&) = delete;

 private:
  std::fenv_t callers_{};
};

/// The checked input of one public call, on its backend. With a communicator it must be made within
/// `core::together`.
class Dataset {
 public:
  template <class Options>
  Dataset(const AnyMatrix& points, const Options& options, const Device& device, Demand demand)
      : points_(points),
        metric_(options.metric),
        device_(device),
        ranks_(device),
        monitor_(options.progress) {
    if constexpr (requires { options.weights; }) demand.weighted = options.weights.column.given();
    open({points, options.metric, device, options.memory_limit, &monitor_}, demand);
  }

  /// Whether a process has all the rows of a dataset, or shares them with its parent's ranks.
  enum class Holders : std::uint8_t { alone, ranks };

  /// Rows that the library made, for work within the call on `parent`. They share its memory limit
  /// and its cancellation, and go from the host to its card if the work is large enough to gain.
  /// `visits` is as in a Demand.
  Dataset(Dataset& parent, const AnyMatrix& points, Metric metric, double visits,
          Holders holders = Holders::alone);

  /// Checks the weights, if given, and leaves out the rows of weight 0.
  void weigh(const Weights& weights);

  /// Streams the rows from now on, if they are on the host, so that any number of models fit in a
  /// batch. No batch exists.
  void stream();

  [[nodiscard]] Backend& backend() { return *backend_; }
  [[nodiscard]] Monitor& monitor() { return monitor_; }
  [[nodiscard]] const core::Ranks& ranks() const { return ranks_; }
  /// This rank's input.
  [[nodiscard]] const AnyMatrix& points() const { return points_; }
  [[nodiscard]] Metric metric() const { return metric_; }
  [[nodiscard]] int cols() const { return static_cast<int>(points_.cols); }
  /// On all ranks: the rows in use, and those of the input.
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t input_rows() const { return input_rows_; }
  /// Whether this rank takes its rows a chunk at a time.
  [[nodiscard]] bool streamed() const { return placement_.chunk_rows > 0; }
  [[nodiscard]] bool has_equal_weights() const { return equal_weights_; }

  /// Throws unless there are k rows in use.
  void check_enough_rows(const char* option, std::int32_t k) const;

  /// The caller's centers, checked against the points.
  Centers read_centers(const AnyMatrix& centers);

  /// Makes a start of any k rows: unit length for cosine, and values of the output type.
  [[nodiscard]] Centers as_start(Centers centers) const;

  /// Converts a batch's inertia to the caller's weights. Throws if it overflows.
  [[nodiscard]] double in_callers_weights(double inertia) const;

  /// How many of the leading models, at least one, fit in one batch.
  std::size_t batch_size(std::span<const std::int32_t> ks);

  template <class T>
  Buffer<T> result(std::size_t count) {
    return {backend_->allocate_result(count * sizeof(T)), count, points_.space};
  }

  template <class Real>
  Buffer<Real> result_from(const Centers& centers) {
    const std::vector<Real> values(centers.begin(), centers.end());
    Buffer<Real> buffer = result<Real>(values.size());
    backend_->write_result(buffer.data(), values.data(), values.size() * sizeof(Real),
                           MemorySpace::host);
    return buffer;
  }

 private:
  void open(Task task, const Demand& demand);
  void count_rows();
  void make_backend();

  DefaultFloatModes float_modes_;
  AnyMatrix points_;
  Metric metric_;
  Device device_;
  core::Ranks ranks_;
  Monitor monitor_;
  /// `budget_` is this, or the parent's.
  Budget own_budget_;
  Budget* budget_ = &own_budget_;
  /// The rows of a source that fits in memory.
  std::optional<Memory> source_memory_;
  Buffer<std::byte> source_rows_;
  std::optional<Task> task_;
  Placement placement_{};
  Weights weights_;
  std::unique_ptr<Backend> backend_;
  std::int64_t input_rows_ = 0;
  std::int64_t rows_ = 0;
  bool equal_weights_ = true;
  /// What a weight of 1 in the backend stands for.
  double weight_unit_ = 1;
};

}  // namespace warpmeans::core
