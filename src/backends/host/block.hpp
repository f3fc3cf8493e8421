// What the reference and the CPU path share: the weights and positions of a block on the host, and
// reading its rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/backend.hpp"

namespace warpmeans::core {

/// Copies some rows as they are stored, one after another, to `target`.
void copy_host_rows(const Rows& rows, std::span<const std::int64_t> list, std::byte* target);

/// The first value that is not usable, from row `first` on.
Fault find_fault(const Rows& rows, std::int64_t first);

WeightSurvey survey_host_weights(const Rows& weights, Monitor& monitor);

class HostBlock : public Block {
 public:
  HostBlock(Executor& executor, const AnyMatrix& values, Metric metric, std::size_t copy_bytes)
      : executor_(executor),
        metric_(metric),
        copy_bytes_(copy_bytes),
        input_(rows_of(values)),
        rows_(input_) {}

  ValueSurvey load(bool trusted) final;
  void unload(std::size_t kept_bytes) final;
  WeightSurvey survey_weights(const AnyMatrix& weights) final;
  void weigh(const AnyMatrix& weights, const WeightPlan& plan) final;
  Centers read_rows(std::span<const std::int64_t> rows) final;
  void copy_rows(std::span<const std::int64_t> rows, std::byte* target) override;
  RowList positions(std::span<const std::int64_t> rows) final;
  std::vector<double> read_weights(std::span<const std::int64_t> rows) final;
  RowList draw_rows(std::uint64_t key, std::int64_t count) final;

 protected:
  /// Of the values that are usable and not 0.
  struct Extremes {
    Fault fault;
    double smallest = max_magnitude;
    double largest = 0;
  };

  virtual Extremes find_extremes(const Rows& rows) = 0;

  /// Writes each row's `unit_scale`.
  virtual void find_scales(const Rows& rows, double* scales) = 0;

  /// What the scales, weights and positions take.
  [[nodiscard]] std::size_t factor_bytes() const;

  Executor& executor_;
  Metric metric_;
  std::size_t copy_bytes_;
  /// Every row of the input, whatever its weight, and those in use.
  Rows input_;
  Rows rows_;

 private:
  void poll_at(std::int64_t row) {
    if (row % 65536 == 0) executor_.monitor().poll();
  }

  Buffer<double> scales_;
  Buffer<std::int32_t> positions_;
  Buffer<double> weights_;
};

}  // namespace warpmeans::core
