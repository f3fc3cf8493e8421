// What the algorithm asks of a backend: a few coarse calls, each about one pass over the data.
//
// A backend serves one public call on one matrix. Spans and vectors are on the host. "Row" means
// an index among the rows in use, which `weigh` narrows to those of positive weight. Centers are
// row-major float64. src/reference defines each result; other backends must match it bit for bit.
// With several ranks, rows are numbered across all of them, but labels are the rank's own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "kernels/common/exact_sum.hpp"
#include "kernels/common/seed/seed_round.hpp"
#include "kernels/common/update/scatter.hpp"
#include "kernels/common/update/stop_rule.hpp"
#include "runtime/memory.hpp"
#include "runtime/monitor.hpp"
#include "warpmeans/device.hpp"
#include "warpmeans/metric.hpp"
#include "warpmeans/view.hpp"

namespace warpmeans::core {

using Centers = std::vector<double>;
using RowList = std::vector<std::int64_t>;

/// The call that a backend serves. The shape of `points` has been checked.
struct Task {
  AnyMatrix points;
  Metric metric;
  Device device;
  std::size_t memory_limit;
  Monitor* monitor;
  /// If given, working memory is charged here, in place of `memory_limit`.
  Budget* budget = nullptr;
};

/// The rows from `first` to `end` - 1.
struct RowInterval {
  std::int64_t first = 0;
  std::int64_t end = std::numeric_limits<std::int64_t>::max();
};

/// The first fault of a matrix, in row-major order.
struct Fault {
  /// -1 if there is none.
  std::int64_t row = -1;
  /// -1 for a cosine row of length 0, which is reported only if no value is at fault.
  int col = -1;
  double value = 0;
};

struct WeightSurvey {
  /// The first weight that is negative, NaN or infinite. The rest is unspecified if there is one.
  Fault fault;
  std::int64_t positive = 0;
  double smallest_positive = std::numeric_limits<double>::infinity();
  double largest = 0;
};

/// How the surveyed weights become `Rows::weights`.
struct WeightPlan {
  /// Rows of positive weight.
  std::int64_t rows;
  /// If true, the positive weights are all equal and `Rows::weights` stays null.
  bool equal;
  /// Brings the largest weight into [1, 2), so that products with it cannot overflow.
  int exponent;
  /// The bits that scaled weights occupy.
  BitRange range;

  [[nodiscard]] WM_SHARED double scaled(double weight) const {
    const double result = times_power_of_two(weight, exponent);
    return result > 0 ? result : 0x1p-1074;
  }
};

struct LabelCount {
  std::int32_t label;
  std::int64_t rows;
};

/// One label per row in use: any integers, `stride` elements apart.
struct Labeling {
  const std::int32_t* labels;
  std::int64_t stride;
  MemorySpace space;
  /// Null, or room for one score per scored row, where the input lives.
  double* scores = nullptr;
  /// Streamed rows keep no labels. Then `labels` is null, and each row has the nearest of these.
  const Centers* centers = nullptr;
  /// For streamed rows, if given: each part sees the places of its labels among these.
  const std::vector<LabelCount>* numbering = nullptr;
};

struct SilhouetteSums {
  /// Distinct labels. With fewer than 2, the sums and scores are unspecified.
  std::int64_t clusters = 0;
  double sum = 0;
  double sum_of_squares = 0;
};

struct DistanceJob;

/// Models that share each pass over the data. All start out running, with no row assigned.
class Batch {
 public:
  enum class Next : std::uint8_t { nothing, seeding };

  virtual ~Batch() = default;

  /// For each running model: labels every row and brings the clusters' exact sums up to date.
  virtual void assign_and_accumulate() = 0;

  /// For each model that is running or refilled: moves the centers to their means and advances
  /// the status. A running model with an empty cluster becomes needs_refill instead.
  virtual void update(const StopRule& rule) = 0;

  /// Each model's status. It may lag a few steps so that a card need not wait for the host, but
  /// never dates from before that model's last refill.
  virtual std::vector<Status> read_progress() = 0;

  /// Up to `count` rows at a positive distance from their center, farthest first, ties to the
  /// lowest row. For a model that needs a refill, or after `finish`.
  virtual RowList farthest_rows(int model, std::int64_t count) = 0;

  /// Moves rows[i] to clusters[i], in labels and sums, and marks the model refilled.
  virtual void refill(int model, std::span<const std::int64_t> rows,
                      std::span<const std::int32_t> clusters) = 0;

  /// Labels every row for every model's current centers. Returns each model's inertia: the exact
  /// sum of the rounded products weight * distance. No iteration follows.
  virtual std::vector<double> finish(Next next = Next::nothing) = 0;

  /// After `finish`: the rows that `round` pools, ascending.
  virtual RowList draw_pool(int model, const SeedRound& round) = 0;

  /// After `finish` for seeding: runs rounds[m] for each model m, whose centers are its seeds so
  /// far, and returns the rows adopted, in order. A round of no steps is skipped.
  virtual std::vector<RowList> extend_seeds(std::span<const SeedRound> rounds) = 0;

  /// Rows in each cluster. For a model that needs a refill, or after `finish` if the batch
  /// iterated.
  virtual std::vector<std::int64_t> sizes(int model) = 0;

  virtual Centers centers(int model) = 0;

  /// After `finish`: the labels, in the batch's own memory.
  virtual Labeling labeling(int model) = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  /// The first call. Checks every value against `max_magnitude`, and for cosine every length.
  virtual Fault prepare() = 0;

  /// `weights` is n x 1, on the host or where the input lives.
  virtual WeightSurvey survey_weights(const AnyMatrix& weights) = 0;

  /// Narrows the rows in use to those of positive surveyed weight, before any batch starts.
  virtual void weigh(const WeightPlan& plan) = 0;

  /// For unequal weights: the `count` rows of highest `draw_priority`, ties to the lowest row.
  virtual RowList draw_rows(std::uint64_t key, std::int64_t count) = 0;

  /// The values of some rows, scaled for cosine and not rounded.
  virtual Centers read_rows(std::span<const std::int64_t> rows) = 0;

  /// The rows that this rank holds. A lone backend holds any row.
  virtual RowInterval own_rows() { return {}; }

  /// Copies one or more of `own_rows` as they are stored, row-major, to working memory or, if they
  /// are streamed, to the host. No other rank takes part.
  virtual Buffer<std::byte> copy_rows(std::span<const std::int64_t> rows) = 0;

  /// For unequal weights: those of some rows, as the backend holds them.
  virtual std::vector<double> read_weights(std::span<const std::int64_t> rows) = 0;

  /// Replaces rows by their positions in the input.
  virtual void locate(std::span<std::int64_t> rows) = 0;

  /// The memory that one model of a batch needs, and how much a batch should take in all.
  virtual std::size_t model_bytes(int k) = 0;
  virtual std::size_t batch_budget() = 0;

  /// At most one batch exists at a time.
  virtual std::unique_ptr<Batch> start(std::vector<Centers> models) = 0;

  /// Copies a batch's labels to where the input lives, if every row is in use.
  virtual void write_labels(const Labeling& labeling, std::int32_t* labels) = 0;

  /// Labels every row of the input, whatever its weight. `labels` is where the input lives.
  /// No batch exists, and none is started afterward.
  virtual void predict(const Centers& centers, std::int32_t* labels) = 0;

  /// The inertia of `centers`, for a call that asks nothing else.
  virtual double inertia(const Centers& centers) { return start({centers})->finish().front(); }

  /// Writes the square root of each canonical distance, rounded to the output type, to n x k
  /// `distances`, where the input lives. Never follows `weigh`.
  virtual void transform(const Centers& centers, void* distances) = 0;

  /// For each labeling, the weighted means of its k clusters, neither rescaled nor rounded; zeros
  /// for an empty one. Here and in `scatter`, labels are contiguous and run from 0 to k - 1.
  virtual std::vector<Centers> means(std::span<const Labeling> labelings,
                                     std::span<const std::int32_t> ks) = 0;

  /// For each labeling, how the rows of each cluster lie about its center.
  virtual std::vector<std::vector<Scatter>> scatter(std::span<const Labeling> labelings,
                                                    std::span<const Centers> centers) = 0;

  /// Scores the `sample` (ascending; every row if empty) against all rows, ignoring weights.
  /// The cosine distance is half the squared distance of the unit rows.
  virtual std::vector<SilhouetteSums> silhouette(std::span<const Labeling> labelings,
                                                 std::span<const std::int64_t> sample) = 0;

  /// For each labeling, the labels that occur, ascending, with the sizes of their clusters.
  virtual std::vector<std::vector<LabelCount>> count_clusters(
      std::span<const Labeling> labelings) = 0;

  /// The labels of some rows, which are ascending. `values` are theirs, as from `read_rows`, or
  /// null if no rank streams its rows.
  virtual std::vector<std::int32_t> label_queries(const Labeling& labeling,
                                                  std::span<const std::int64_t> rows,
                                                  const double* values) = 0;

  /// Fills `sums`, slots x queries, with each query's summed distance to the rows of each slot.
  /// Backends agree within the bounds of silhouette_frame.hpp.
  virtual void sum_distances(const DistanceJob& job, std::span<double> sums) = 0;

  /// The call's working memory, which is where the backend runs.
  virtual Memory& memory() = 0;

  /// Memory for a result, where the input lives. It may outlive the backend.
  virtual detail::Allocation allocate_result(std::size_t bytes) = 0;

  /// Copies from the host or a batch to where the input lives, and waits for the copy.
  virtual void write_result(void* target, const void* source, std::size_t bytes,
                            MemorySpace source_space) = 0;

  /// A small matrix from either memory space, as row-major float64.
  virtual Centers read_matrix(const AnyMatrix& matrix) = 0;
};

/// Copies from a card, blocking. Throws DeviceError on failure.
void copy_from_device(void* target, const void* source, std::size_t bytes);

}  // namespace warpmeans::core
