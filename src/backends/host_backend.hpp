#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "backends/part.hpp"
#include "kernels/common/rows.hpp"

namespace warpmeans::core {

/// Row-major float64 values of a matrix on the host.
Centers read_host_matrix(const AnyMatrix& matrix);

/// Copies some rows as they are stored, one after another, to `target`.
void copy_host_rows(const Rows& rows, std::span<const std::int64_t> list, std::byte* target);

/// The first value that is not usable, from row `first` on.
Fault find_fault(const Rows& rows, std::int64_t first);

WeightSurvey survey_host_weights(const Rows& weights, Monitor& monitor);

/// The bookkeeping that the reference and the CPU path share: weights, positions and results.
class HostBackend : public PartBackend {
 public:
  explicit HostBackend(const Task& task);

  WeightSurvey survey_weights(const AnyMatrix& weights) override;
  void weigh(const WeightPlan& plan) override;
  RowList draw_rows(std::uint64_t key, std::int64_t count) override;
  Centers read_rows(std::span<const std::int64_t> rows) override;
  Buffer<std::byte> copy_rows(std::span<const std::int64_t> rows) override;
  std::vector<double> read_weights(std::span<const std::int64_t> rows) override;
  void locate(std::span<std::int64_t> rows) override;
  BitRange range() override { return range_; }
  void set_range(BitRange range) override { range_ = range; }
  SumTable table() override;
  void clear(std::span<std::int64_t> words) override;
  std::size_t batch_budget() override;
  std::vector<LabelCount> count_labels(const Labeling& labeling) override;
  std::vector<std::int32_t> read_labels(const Labeling& labeling,
                                        std::span<const std::int64_t> rows) override;
  void write_labels(const Labeling& labeling, std::int32_t* labels) override;
  Memory& memory() override { return memory_; }
  detail::Allocation allocate_result(std::size_t bytes) override;
  void write_result(void* target, const void* source, std::size_t bytes,
                    MemorySpace source_space) override;
  Centers read_matrix(const AnyMatrix& matrix) override;

 protected:
  /// Every row of the input, whatever its weight.
  [[nodiscard]] Rows all_rows() const;

  Task task_;
  Memory memory_;
  Rows rows_;
  /// `prepare` finds the range, and for cosine the scales.
  BitRange range_;
  Buffer<double> scales_;

 private:
  void poll_at(std::int64_t row) const {
    if (row % 65536 == 0) task_.monitor->poll();
  }

  Rows given_weights_;
  BitRange weight_range_;
  Buffer<std::int32_t> positions_;
  Buffer<double> weights_;
};

}  // namespace warpmeans::core
