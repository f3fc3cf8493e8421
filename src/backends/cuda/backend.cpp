#include "backends/cuda/backend.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "algorithms/silhouette/queries.hpp"
#include "backends/cuda/assign/batch.hpp"
#include "backends/cuda/assign/measure.hpp"
#include "backends/cuda/assign/row_copies.hpp"
#include "backends/cuda/feed.hpp"
#include "backends/cuda/input.hpp"
#include "backends/cuda/platform/card.hpp"
#include "backends/cuda/platform/card_links.hpp"
#include "backends/cuda/platform/context.hpp"
#include "backends/cuda/silhouette/card_queries.hpp"
#include "backends/cuda/silhouette/silhouette.hpp"
#include "backends/cuda/update/clusters.hpp"
#include "backends/cuda/upload.hpp"
#include "backends/host_backend.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans {
namespace cuda {
namespace {

std::size_t free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "to report free memory");
  return free;
}

class Backend final : public core::PartBackend {
 public:
  Backend(const core::Task& task, int ordinal, const Plan& plan)
      : PartBackend(task),
        task_(task),
        scope_(ordinal, task.device.stream()),
        memory_(task.device.allocator() ? task.device.allocator() : pool_allocator(),
                MemorySpace::device, task.device.stream(), task.memory_limit, task.budget),
        context_{rows_of(task.points), task.metric, task.points.space, describe_card(ordinal),
                 task.device.stream(), memory_,     *task.monitor,     plan},
        copies_(context_) {}

  core::Fault prepare() override {
    points_ = bring_to_card(context_, "points", task_.points);
    context_.rows = points_.rows;
    survey_ = survey_points(context_);
    points_.rows.scales = survey_.scales.data();
    context_.rows = points_.rows;
    return survey_.fault;
  }

  core::WeightSurvey survey_weights(const AnyMatrix& weights) override {
    given_weights_ = bring_to_card(context_, "weights", weights);
    return cuda::survey_weights(context_, given_weights_.rows);
  }

  void weigh(const core::WeightPlan& plan) override {
    weighted_ = keep_weighted_rows(context_, given_weights_.rows, plan);
    given_weights_ = {};
    context_.rows.count = plan.rows;
    context_.rows.positions = weighted_.positions.data();
    context_.rows.weights = weighted_.weights.data();
    if (!plan.equal) weight_range_ = plan.range;
  }

  BitRange range() override { return survey_.range; }
  void set_range(BitRange range) override { survey_.range = range; }

  SumTable table() override {
    return SumTable::of(context_.rows.cols, survey_.range,
                        weight_range_ ? &*weight_range_ : nullptr);
  }

  core::RowList draw_rows(std::uint64_t key, std::int64_t count) override {
    return cuda::draw_rows(context_, key, count);
  }

  core::Centers read_rows(std::span<const std::int64_t> rows) override {
    return cuda::read_rows(context_, context_.rows, rows);
  }

  Buffer<std::byte> copy_rows(std::span<const std::int64_t> rows) override {
    return copy_stored_rows(context_, rows);
  }

  std::vector<double> read_weights(std::span<const std::int64_t> rows) override {
    const MatrixView<double> column(context_.rows.weights, context_.rows.count, 1);
    return cuda::read_rows(context_, rows_of(column), rows);
  }

  void locate(std::span<std::int64_t> rows) override { cuda::locate(context_, rows); }

  std::size_t model_bytes(int k) override { return cuda::model_bytes(context_.rows, k, layout()); }

  /// Half of the room stays free for the float16 copy, seeding pools and silhouettes. Past a few
  /// times the size of the input, more models for each pass save no traffic.
  std::size_t batch_budget() override {
    const std::size_t ample = std::max(4 * matrix_bytes(task_.points), std::size_t{256} << 20);
    // The caller's allocator may hold memory that the card reports as taken.
    if (!card_room_)
      card_room_ = task_.device.allocator() ? std::max(free_bytes(), ample / 2) : free_bytes();
    return std::min({ample, memory_.available() / 2, *card_room_ / 2});
  }

  std::unique_ptr<core::PartBatch> start_part(std::vector<core::Centers> models) override {
    return make_batch(context_, copies_, layout(), table(), models);
  }

  void write_labels(const core::Labeling& labeling, std::int32_t* labels) override {
    write_result(labels, labeling.labels, context_.rows.count * sizeof *labels, labeling.space);
  }

  void predict(const core::Centers& centers, std::int32_t* labels) override {
    copies_.drop_half_rows();
    context_.rows = points_.rows;
    Buffer<std::int32_t> staging;
    if (on_card()) {
      check_on_card("labels", labels, context_.card.ordinal);
    } else {
      staging = memory_.take<std::int32_t>(context_.rows.count);
    }
    cuda::predict(context_, copies_, centers, on_card() ? labels : staging.data());
    write_result(labels, staging.data(), staging.size() * sizeof *labels, MemorySpace::device);
  }

  void transform(const core::Centers& centers, void* distances) override {
    if (on_card()) check_on_card("distances", distances, context_.card.ordinal);
    cuda::transform(context_, centers, distances);
  }

  void add_sums(const core::Labeling& labeling, int k, std::int64_t* slabs) override {
    cuda::add_sums(context_, layout(), table(), labeling, k, slabs);
  }

  void add_scatter(const core::Labeling& labeling, const core::Centers& centers,
                   ScatterSums* sums) override {
    cuda::add_scatter(context_, labeling, centers, sums);
  }

  void clear(std::span<std::int64_t> words) override {
    context_.fill(words.data(), 0, words.size_bytes());
  }

  std::unique_ptr<core::Feed> feed(const core::Task& task, std::int64_t chunk_rows) override {
    return make_feed(context_, task, chunk_rows);
  }

  bool link_cards(const core::Ranks& ranks) override { return cuda::link_cards(context_, ranks); }

  void sum_over_cards(const core::Ranks& ranks, std::span<std::int64_t> words) override {
    cuda::sum_over_cards(context_, ranks, words);
  }

  std::vector<core::SilhouetteSums> silhouette(std::span<const core::Labeling> labelings,
                                               std::span<const std::int64_t> sample) override {
    for (const core::Labeling& labeling : labelings) check_labels(labeling);
    copies_.drop_half_rows();  // a batch that has its labels screens no more
    if (silhouette_fits(context_, labelings)) return cuda::silhouette(context_, labelings, sample);
    const Rows& rows = context_.rows;
    CardQueries store(context_, nullptr, 0);
    core::QueryTask task{rows.count, rows.cols, rows.type, task_.metric, memory_.available()};
    task.store = &store;
    return core::score_queries(*this, task, labelings, sample);
  }

  std::unique_ptr<core::QueryStore> linked_queries(const core::Ranks& ranks,
                                                   std::int64_t first_row) override {
    return std::make_unique<CardQueries>(context_, &ranks, first_row);
  }

  std::vector<core::LabelCount> count_labels(const core::Labeling& labeling) override {
    check_labels(labeling);
    return cuda::count_labels(context_, labeling);
  }

  std::vector<std::int32_t> read_labels(const core::Labeling& labeling,
                                        std::span<const std::int64_t> rows) override {
    return cuda::read_labels(context_, labeling, rows);
  }

  void add_distances(const core::DistanceJob& job, std::span<double> sums) override {
    copies_.drop_half_rows();
    cuda::add_distances(context_, job, sums);
  }

  core::Memory& memory() override { return memory_; }

  detail::Allocation allocate_result(std::size_t bytes) override {
    std::shared_ptr<Allocator> allocator = task_.device.allocator();
    if (!allocator) {
      allocator = on_card() ? result_allocator(context_.card.ordinal) : core::host_allocator();
    }
    return core::allocate(allocator, bytes, task_.points.space, context_.stream);
  }

  void write_result(void* target, const void* source, std::size_t bytes,
                    MemorySpace /*source_space*/) override {
    context_.copy(target, source, bytes);
    context_.synchronize();
  }

  core::Centers read_matrix(const AnyMatrix& matrix) override {
    if (matrix.space == MemorySpace::host) return core::read_host_matrix(matrix);
    core::RowList all(matrix.rows);
    std::iota(all.begin(), all.end(), 0);
    return cuda::read_rows(context_, bring_to_card(context_, "centers", matrix).rows, all);
  }

 private:
  [[nodiscard]] bool on_card() const { return task_.points.space == MemorySpace::device; }

  void check_labels(const core::Labeling& labeling) const {
    if (labeling.space != MemorySpace::device) return;
    check_on_card("labels", labeling.labels, context_.card.ordinal);
  }

  /// The card sums the weights themselves as a column of ones.
  [[nodiscard]] SumLayout layout() const {
    const BitRange values = survey_.range;
    if (!weight_range_) return layout_for(values);
    return layout_for(
        product_range({std::min(values.low, 0), std::max(values.high, 1)}, *weight_range_));
  }

  core::Task task_;
  CardScope scope_;
  core::Memory memory_;
  Context context_;
  CardMatrix points_;
  PointSurvey survey_;
  CardMatrix given_weights_;
  WeightedRows weighted_;
  /// Unless the weights are equal.
  std::optional<BitRange> weight_range_;
  std::optional<std::size_t> card_room_;
  RowCopies copies_;
};

}  // namespace

std::unique_ptr<core::PartBackend> make_backend(const core::Task& task, const Plan& plan) {
  return std::make_unique<Backend>(task, choose_card(task), plan);
}

}  // namespace cuda

std::unique_ptr<core::PartBackend> core::make_cuda_backend(const Task& task) {
  return cuda::make_backend(task, {});
}

std::size_t core::free_card_bytes(const Task& task) {
  const cuda::CardScope scope(cuda::choose_card(task), task.device.stream());
  return cuda::free_bytes();
}

}  // namespace warpmeans
