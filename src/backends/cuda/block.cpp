#include "backends/cuda/block.hpp"

#include "backends/cuda/assign/assigner.hpp"
#include "backends/cuda/assign/measure.hpp"
#include "backends/cuda/input.hpp"
#include "backends/cuda/platform/card.hpp"
#include "backends/cuda/silhouette/scorer.hpp"
#include "backends/cuda/update/clusters.hpp"
#include "backends/cuda/upload.hpp"

namespace warpmeans::cuda {
namespace {

class Block final : public core::Block {
 public:
  Block(const Context& context, const AnyMatrix& values) : values_(values), context_(context) {}

  core::ValueSurvey load(bool trusted) override {
    points_ = bring_to_card(context_, "points", values_);
    context_.rows = points_.rows;
    const core::ValueSurvey survey = survey_points(context_, trusted, scales_);
    context_.rows.scales = points_.rows.scales = scales_.data();
    return survey;
  }

  void make_way(std::size_t bytes) override {
    if (context_.memory.available() < bytes) copies_.drop_half_rows();
  }

  core::WeightSurvey survey_weights(const AnyMatrix& weights) override {
    given_weights_ = bring_to_card(context_, "weights", weights);
    return cuda::survey_weights(context_, given_weights_.rows);
  }

  void weigh(const AnyMatrix& weights, const WeightPlan& plan) override {
    if (!plan.equal || plan.rows < values_.rows) {
      if (given_weights_.rows.count == 0)
        given_weights_ = bring_to_card(context_, "weights", weights);
      weighted_ = keep_weighted_rows(context_, given_weights_.rows, plan);
    }
    given_weights_ = {};
    context_.rows.count = plan.rows;
    context_.rows.positions = weighted_.positions.data();
    context_.rows.weights = weighted_.weights.data();
  }

  core::Centers read_rows(std::span<const std::int64_t> rows) override {
    return cuda::read_rows(context_, context_.rows, rows);
  }

  void copy_rows(std::span<const std::int64_t> rows, std::byte* target) override {
    copy_stored_rows(context_, rows, target);
  }

  core::RowList positions(std::span<const std::int64_t> rows) override {
    return cuda::positions(context_, rows);
  }

  std::vector<double> read_weights(std::span<const std::int64_t> rows) override {
    const MatrixView<double> column(context_.rows.weights, context_.rows.count, 1);
    return cuda::read_rows(context_, rows_of(column), rows);
  }

  core::RowList draw_rows(std::uint64_t key, std::int64_t count) override {
    return cuda::draw_rows(context_, key, count);
  }

  std::unique_ptr<core::Assigner> assigner(core::ModelSet& models,
                                           const core::AssignerPlan& plan) override {
    return make_assigner(context_, copies_, static_cast<ModelSet&>(models), plan);
  }

  std::unique_ptr<core::Scorer> scorer() override { return make_scorer(context_, copies_); }

  void predict(core::ModelSet& model, std::int32_t* labels) override {
    const bool on_card = values_.space == MemorySpace::device;
    if (on_card) check_on_card("labels", labels, context_.card.ordinal);
    auto staged = context_.memory.take<std::int32_t>(on_card ? 0 : values_.rows);
    cuda::predict(every_row(), static_cast<ModelSet&>(model), on_card ? labels : staged.data());
    context_.copy(labels, staged.data(), staged.size() * sizeof *labels);
    context_.synchronize();
  }

  void transform(const core::Centers& centers, void* distances) override {
    if (values_.space == MemorySpace::device) {
      check_on_card("distances", distances, context_.card.ordinal);
    }
    cuda::transform(every_row(), centers, distances);
  }

  void add_sums(const core::RowFormat& format, const core::Labeling& labeling, int k,
                std::int64_t* slabs) override {
    cuda::add_sums(context_, format, labeling, k, slabs);
  }

  void add_scatter(const core::Labeling& labeling, const core::Centers& centers,
                   ScatterSums* sums) override {
    cuda::add_scatter(context_, labeling, centers, sums);
  }

 private:
  [[nodiscard]] Context every_row() const {
    Context context = context_;
    context.rows = points_.rows;
    return context;
  }

  AnyMatrix values_;
  Context context_;
  CardMatrix points_;
  /// For cosine.
  Buffer<double> scales_;
  /// From `survey_weights` until `weigh`.
  CardMatrix given_weights_;
  WeightedRows weighted_;
  RowCopies copies_{context_};
};

}  // namespace

std::unique_ptr<core::Block> make_block(const Context& context, const AnyMatrix& values) {
  return std::make_unique<Block>(context, values);
}

}  // namespace warpmeans::cuda
