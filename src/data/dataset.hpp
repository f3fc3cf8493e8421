// The checked input of one public call, on the backend that its memory plan chose. Algorithms reach
// it through the other headers of this folder, which all work block by block and end in one
// reduction over the ranks. So they cannot tell resident rows from streamed or distributed ones.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "data/blocks.hpp"

namespace warpmeans::core {

/// Part of a matrix, as a problem of its own: one group of rows, or one subspace.
struct Window {
  /// Positions in the input of all ranks.
  RowRange rows;
  int first_col;
  int cols;

  bool operator==(const Window&) const = default;
};

/// With a communicator it must be made within `together`, and all ranks make the same calls on it.
class Dataset {
 public:
  /// Lets tests and benchmarks bring a backend with a tuning of their own.
  using MakeBackend = std::function<std::unique_ptr<Backend>(Place, const Task&)>;

  template <class Options>
  Dataset(const AnyMatrix& points, const Options& options, const Device& device, Demand demand,
          const MakeBackend& make = make_backend)
      : points_(points), device_(device), ranks_(device), monitor_(options.progress) {
    demand.metric = options.metric;
    if constexpr (requires { options.weights; }) demand.weighted = options.weights.column.given();
    open(demand, options.memory_limit, make);
  }

  /// Whether a process has all the rows of a dataset, or shares them with its parent's ranks.
  enum class Holders : std::uint8_t { alone, ranks };

  /// Rows that the library made, for work within the call on `parent`. They share its backend,
  /// unless that is a card and the work on these host rows is too small to gain from it. `visits`
  /// is as in a Demand, and `known` as for Blocks.
  Dataset(Dataset& parent, const AnyMatrix& points, Metric metric, double visits,
          Holders holders = Holders::alone, std::optional<BitRange> known = {});

  /// A window onto the parent's input, with its share of the weights. It gives the results that a
  /// call on that part alone would.
  Dataset(Dataset& parent, const Window& window, double visits);

  /// Puts other rows of the same kind in place of those that the library made.
  void replace_rows(const AnyMatrix& points, std::optional<BitRange> known);

  /// Frees all that the rows take. Only `replace_rows` may follow.
  void drop_rows() { blocks_.reset(); }

  /// Checks the weights, if given, and leaves out the rows of weight 0.
  void weigh(const Weights& weights);

  /// If the rows are on the host, streams them from now on and keeps nothing for each, so that any
  /// number of models fit in a batch. No batch exists.
  void keep_nothing();

  void for_each_block(const Blocks::Use& use) { blocks_->for_each(use); }

  /// The block that holds all rows of the call, if there is one.
  [[nodiscard]] Block* sole_block() {
    return ranks_.communicator() == nullptr ? blocks_->resident() : nullptr;
  }

  [[nodiscard]] Blocks& blocks() { return *blocks_; }
  [[nodiscard]] Backend& backend() { return *backend_; }
  [[nodiscard]] const MemoryPlan& plan() const { return *plan_; }
  [[nodiscard]] Monitor& monitor() { return monitor_; }
  [[nodiscard]] const Ranks& ranks() const { return ranks_; }
  /// This rank's input.
  [[nodiscard]] const AnyMatrix& points() const { return points_; }
  [[nodiscard]] const RowFormat& format() const { return blocks_->format(); }
  [[nodiscard]] Metric metric() const { return demand_.metric; }
  [[nodiscard]] int cols() const { return static_cast<int>(points_.cols); }
  /// On all ranks: the rows in use, and those of the input.
  [[nodiscard]] std::int64_t rows() const { return blocks_->rank_starts().back(); }
  [[nodiscard]] std::int64_t input_rows() const { return blocks_->input_rows(); }
  [[nodiscard]] bool has_equal_weights() const { return !format().weights; }

  /// How the ranks exchange sums, which is the same on all of them.
  struct Links {
    /// From card to card.
    bool cards = false;
    /// Also, each rank has one resident block, so all cards can run ahead of their hosts alike.
    bool in_step = false;
  };
  Links links();

  /// Throws unless there are k rows in use.
  void check_enough_rows(const char* option, std::int32_t k) const;

  /// The caller's centers, checked against the points.
  Centers read_centers(const AnyMatrix& centers);

  /// Makes a start of any k rows: unit length for cosine, and values of the output type.
  [[nodiscard]] Centers as_start(Centers centers) const;

  /// Converts a batch's inertia to the caller's weights. Throws if it overflows.
  [[nodiscard]] double in_callers_weights(double inertia) const;

  /// Memory where the input lives.
  template <class T>
  Buffer<T> result(std::size_t count) {
    return {backend_->allocate_result(count * sizeof(T), points_.space), count, points_.space};
  }

  template <class Real>
  Buffer<Real> result_from(const Centers& centers) {
    const std::vector<Real> values(centers.begin(), centers.end());
    Buffer<Real> buffer = result<Real>(values.size());
    backend_->copy(buffer.data(), values.data(), values.size() * sizeof(Real));
    return buffer;
  }

 private:
  void open(const Demand& demand, std::size_t memory_limit, const MakeBackend& make);
  void check_points();
  void split(AnyMatrix points, std::optional<BitRange> known);

  DefaultFloatModes float_modes_;
  AnyMatrix points_;
  Device device_;
  Ranks ranks_;
  Monitor monitor_;
  Demand demand_{};
  std::optional<MemoryPlan> plan_;
  // Each pointer is to the member before it, or to the parent's.
  Budget own_budget_;
  Budget* budget_ = &own_budget_;
  std::unique_ptr<Backend> own_backend_;
  Backend* backend_ = nullptr;
  /// The rows of a source that fits in memory.
  Buffer<std::byte> source_rows_;
  Weights weights_;
  std::optional<Blocks> blocks_;
  std::optional<Links> links_;
  /// What a weight of 1 in a block stands for.
  double weight_unit_ = 1;
};

}  // namespace warpmeans::core
