// The rows of a call, split over ranks and, on each rank, into parts.
//
// A rank's rows are either resident, as one part with a backend that lasts, or streamed: then each
// pass makes a backend for one chunk after another, and nothing is kept per row. Rows are numbered
// as in one process: in rank order, and among those in use.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backends/feed.hpp"
#include "data/placement.hpp"
#include "runtime/ranks.hpp"

namespace warpmeans::core {

struct Part {
  /// Its rows in this rank's input.
  Stretch input;
  /// Those of them that are in use.
  std::int64_t first_row = 0;
  std::int64_t rows = 0;

  [[nodiscard]] bool holds(std::int64_t row) const {
    return row >= first_row && row < first_row + rows;
  }
};

/// Functions marked "together" are called on all ranks.
class Parts {
 public:
  using Use = std::function<void(const Part&, core::PartBackend&)>;

  /// Together.
  Parts(const core::Task& task, const core::Placement& placement);

  /// Together, and as for a Backend.
  core::Fault prepare();
  core::WeightSurvey survey_weights(const AnyMatrix& weights);
  void weigh(const core::WeightPlan& plan);

  /// Calls `use` for each of this rank's parts that has rows in use, in order.
  void for_each(const Use& use);

  /// The same, with the part's share of some labelings of this rank's rows.
  void for_each(std::span<const core::Labeling> labelings,
                const std::function<void(const Part&, core::PartBackend&,
                                         std::span<const core::Labeling>)>& use);

  /// Has each part write `bytes` for every row of its input, whatever its weight, to its share of
  /// `target`, which is where the input lives.
  void fill(void* target, std::size_t bytes,
            const std::function<void(core::PartBackend&, void* share)>& write);

  /// Together, for the same rows on all ranks, and as for a Backend.
  core::Centers read_rows(std::span<const std::int64_t> rows);
  std::vector<double> read_weights(std::span<const std::int64_t> rows);
  core::RowList locate(std::span<const std::int64_t> rows);

  /// As for a Backend.
  Buffer<std::byte> copy_rows(std::span<const std::int64_t> rows);

  /// A backend like those of the parts, for rows on the host that the library made and are sound.
  /// It shares the call's memory. `weights` are as a backend holds them.
  std::unique_ptr<core::PartBackend> make_backend(const AnyMatrix& points, Metric metric,
                                                  const std::vector<double>& weights);

  /// Serves memory and results. It has rows only if they are resident.
  [[nodiscard]] core::PartBackend& local() { return *local_; }

  /// Whether this rank has rows in use, and they stay with `local`.
  [[nodiscard]] bool resident() const { return !feed_ && own_rows() > 0; }

  /// Holds the models and updates them: `local` if resident, and else a backend of one dummy row.
  core::PartBackend& home();

  [[nodiscard]] const core::Task& task() const { return task_; }
  [[nodiscard]] const core::Placement& placement() const { return placement_; }
  [[nodiscard]] const Ranks& ranks() const { return ranks_; }
  [[nodiscard]] int cols() const { return static_cast<int>(task_.points.cols); }
  [[nodiscard]] bool weighted() const { return plan_ && !plan_->equal; }

  /// Rows in use: on all ranks, before this one, and on it.
  [[nodiscard]] std::int64_t rows() const { return starts_.back(); }
  [[nodiscard]] std::int64_t first_row() const { return starts_[ranks_.rank()]; }
  [[nodiscard]] std::int64_t own_rows() const { return starts_[ranks_.rank() + 1] - first_row(); }

 private:
  void number_rows();

  /// Calls use(part, backend, space of its rows) for each part. Streamed ones are not yet prepared.
  void visit(bool only_in_use,
             const std::function<void(Part&, core::PartBackend&, MemorySpace)>& use);
  void prepare_again(core::PartBackend& backend) const;

  /// Together: `width` values for each row, from read(rows of this rank, counted from its first).
  template <class Read>
  auto gather_by_row(std::span<const std::int64_t> rows, std::int64_t width, Read read);

  /// The positions in this rank's input of some streamed rows, counted from its first.
  [[nodiscard]] core::RowList positions(std::span<const std::int64_t> rows) const;

  core::Task task_;
  core::Placement placement_;
  Ranks ranks_;
  std::unique_ptr<core::PartBackend> local_;
  std::unique_ptr<core::PartBackend> stand_in_;
  /// Null unless the rows are streamed.
  std::unique_ptr<Feed> feed_;
  std::vector<Part> parts_;
  /// Each rank's first row in use, and then their number.
  std::vector<std::int64_t> starts_;
  /// Input rows on the ranks before this one.
  std::int64_t first_position_ = 0;
  BitRange range_;
  AnyMatrix weights_;
  std::optional<core::WeightPlan> plan_;
};

}  // namespace warpmeans::core
