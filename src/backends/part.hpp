// A backend that has its rows at hand. They may be all the rows of a call or one part of them, so
// it can hand over the exact sums behind its figures, for src/split to add up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backends/backend.hpp"
#include "kernels/common/update/sum_table.hpp"

namespace warpmeans::core {

class Feed;
class Ranks;
class QueryStore;

class PartBatch : public Batch {
 public:
  /// Adds a model's sums to its k slabs, which are in the backend's memory. Does not wait.
  virtual void add_sums(int model, std::int64_t* slabs) = 0;

  /// `update`, from the batch's own sums or, if given, from `totals`: the slabs of all its models,
  /// in the backend's memory and at the same address every time. Those need no pass before.
  virtual void update_from(const StopRule& rule, const std::int64_t* totals) = 0;

  /// `read_progress` with no lag.
  virtual std::vector<Status> current_progress() { return read_progress(); }

  /// `finish`, with the inertias not yet rounded.
  virtual std::vector<ExactSum> finish_exactly(Next next) = 0;

  void update(const StopRule& rule) final { update_from(rule, nullptr); }
  std::vector<double> finish(Next next = Next::nothing) final;
};

class PartBackend : public Backend {
 public:
  /// After `prepare`: the bits that the values occupy, once scaled for cosine.
  virtual BitRange range() = 0;

  /// Sizes the sums for the values of all parts. Comes before any batch.
  virtual void set_range(BitRange range) = 0;

  virtual SumTable table() = 0;

  virtual std::unique_ptr<PartBatch> start_part(std::vector<Centers> models) = 0;

  /// Add the exact sums behind `means` and `scatter` to those on the host.
  virtual void add_sums(const Labeling& labeling, int k, std::int64_t* slabs) = 0;
  virtual void add_scatter(const Labeling& labeling, const Centers& centers, ScatterSums* sums) = 0;

  /// The shares of this backend's rows in `count_clusters`, `label_queries` and `sum_distances`.
  virtual std::vector<LabelCount> count_labels(const Labeling& labeling) = 0;
  virtual std::vector<std::int32_t> read_labels(const Labeling& labeling,
                                                std::span<const std::int64_t> rows) = 0;
  virtual void add_distances(const DistanceJob& job, std::span<double> sums) = 0;

  /// `read_means` for slabs of this backend's table.
  virtual Centers means_from(const std::int64_t* slabs, int k);

  /// Zeros some of the backend's memory. Does not wait.
  virtual void clear(std::span<std::int64_t> words) = 0;

  /// Brings host rows, at most `chunk_rows` at a time, to backends like this one.
  virtual std::unique_ptr<core::Feed> feed(const Task& task, std::int64_t chunk_rows);

  /// Called on all ranks if all run on cards. Returns whether `sum_over_cards` works, alike on all.
  virtual bool link_cards(const core::Ranks& /*ranks*/) { return false; }

  /// Queues an all-reduce of some of the card's memory. All ranks are known to do the same.
  virtual void sum_over_cards(const core::Ranks& /*ranks*/, std::span<std::int64_t> /*words*/) {}

  /// For ranks whose cards are linked and hold all their rows: passes queries from card to card.
  /// This backend's rows start at `first_row` of those of all ranks.
  virtual std::unique_ptr<QueryStore> linked_queries(const core::Ranks& ranks,
                                                     std::int64_t first_row);

  std::unique_ptr<Batch> start(std::vector<Centers> models) final;
  std::vector<Centers> means(std::span<const Labeling> labelings,
                             std::span<const std::int32_t> ks) final;
  std::vector<std::vector<Scatter>> scatter(std::span<const Labeling> labelings,
                                            std::span<const Centers> centers) final;
  std::vector<std::vector<LabelCount>> count_clusters(std::span<const Labeling> labelings) final;
  std::vector<std::int32_t> label_queries(const Labeling& labeling,
                                          std::span<const std::int64_t> rows,
                                          const double* values) final;
  void sum_distances(const DistanceJob& job, std::span<double> sums) final;

 protected:
  explicit PartBackend(const Task& task) : cols_(static_cast<int>(task.points.cols)) {}

 private:
  int cols_;
};

/// The means of k clusters; zeros for an empty one.
Centers read_means(const SumTable& table, const std::int64_t* slabs, int k, int cols);

std::vector<Scatter> read_scatter(std::span<const ScatterSums> sums, bool weighted);

std::vector<double> read_inertias(std::span<const ExactSum> sums);

// Making a backend reads no row. Every call that returns data or writes a result has waited for its
// work, so the stream is idle when a public call returns.
using MakeBackend = std::unique_ptr<PartBackend> (*)(const Task& task);
std::unique_ptr<PartBackend> make_reference_backend(const Task& task);
std::unique_ptr<PartBackend> make_cpu_backend(const Task& task);

/// `task.device` is cuda or best. Throws DeviceError if device input is not on the named card.
std::unique_ptr<PartBackend> make_cuda_backend(const Task& task);

/// The free memory of the card that would serve `task`. Throws DeviceError if there is none.
std::size_t free_card_bytes(const Task& task);

}  // namespace warpmeans::core
