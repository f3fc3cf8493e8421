#include "backends/cuda/assign/batch.hpp"

#include <optional>
#include <vector>

#include "backends/cuda/assign/labeler.cuh"
#include "backends/cuda/assign/measure.hpp"
#include "backends/cuda/model_set.hpp"
#include "backends/cuda/platform/replay.hpp"
#include "backends/cuda/seed/seeding.hpp"
#include "backends/cuda/update/lagged_statuses.hpp"
#include "backends/cuda/update/lloyd.cuh"

namespace warpmeans::cuda {
namespace {

Pass whole_pass(const Context& context, const ModelSet& models, const Labels& labels, bool final) {
  return {context.rows, {0, context.rows.count}, models.view(), labels, final, context.plan.tally};
}

void label_in_parts(const Context& context, const Labeler& labeler, Pass pass) {
  context.for_each_row_range(labeler.rows_per_launch(), [&](RowRange range) {
    pass.range = range;
    labeler.label(context, pass);
  });
}

/// What a batch sets up at its first iteration. One that only labels or seeds does without.
struct Loop {
  Loop(const Context& context, const ModelSet& models, SumLayout layout)
      : state(context, models, layout), statuses(context, models) {}

  LloydState state;
  LaggedStatuses statuses;
  Replay assignment;
  Replay update;
  /// The rule that `update` was recorded with.
  StopRule rule{};
};

class Batch final : public core::PartBatch {
 public:
  Batch(const Context& context, RowCopies& copies, SumLayout layout, const SumTable& table,
        std::span<const core::Centers> models)
      : context_(context),
        copies_(copies),
        layout_(layout),
        table_(table),
        models_(context, models),
        label_buffer_(context.all_bits_set<std::int32_t>(models.size() * context.rows.count)),
        labels_{label_buffer_.data()} {}

  void assign_and_accumulate() override {
    Loop& current = loop();
    const bool in_parts = labeler().rows_per_launch() < context_.rows.count;
    const auto launches = [this](const Context& context) { assign(context, pass(false)); };
    // A pass in parts waits for each, which a graph cannot do and need not.
    in_parts ? launches(context_) : current.assignment.run(context_, launches);
  }

  void add_sums(int model, std::int64_t* slabs) override {
    loop().state.add_sums(context_, table_, model, slabs);
  }

  void update_from(const StopRule& rule, const std::int64_t* totals) override {
    Loop& current = loop();
    if (totals != nullptr) current.state.load_totals(context_, table_, totals);
    if (rule.tol != current.rule.tol || rule.max_iter != current.rule.max_iter) {
      current.update.reset();
      current.rule = rule;
    }
    current.update.run(context_, [&, &screens = labeler()](const Context& context) {
      current.state.update(context, screens, rule);
    });
    current.statuses.count_step(rule);
  }

  std::vector<Status> read_progress() override { return loop().statuses.read(); }
  std::vector<Status> current_progress() override { return loop().statuses.read_now(); }

  core::RowList farthest_rows(int model, std::int64_t count) override {
    return cuda::farthest_rows(context_, pass(false), model, count);
  }

  void refill(int model, std::span<const std::int64_t> rows,
              std::span<const std::int32_t> clusters) override {
    Loop& current = loop();
    current.state.refill(context_, pass(false), model, rows, clusters);
    current.statuses.note_refill(model);
  }

  std::vector<ExactSum> finish_exactly(Next /*next*/) override {
    assign(context_, pass(true));
    return measure_inertias(context_, pass(true));
  }

  core::RowList draw_pool(int model, const SeedRound& round) override {
    return cuda::draw_pool(context_, pass(true), model, round);
  }

  std::vector<core::RowList> extend_seeds(std::span<const SeedRound> rounds) override {
    return run_seed_rounds(context_, pass(true), rounds);
  }

  std::vector<std::int64_t> sizes(int model) override {
    const Shape& shape = models_.shape(model);
    const auto counts = context_.download(loop().state.sizes() + shape.first, shape.k);
    return {counts.begin(), counts.end()};
  }

  core::Centers centers(int model) override {
    const Shape& shape = models_.shape(model);
    const std::int64_t cols = context_.rows.cols;
    return context_.download(models_.view().centers + shape.first * cols, shape.k * cols);
  }

  core::Labeling labeling(int model) override {
    return {labels_.labels + model * context_.rows.count, 1, MemorySpace::device};
  }

 private:
  Loop& loop() {
    if (!loop_) {
      loop_.emplace(context_, models_, layout_);
      loop_->state.track(labels_);
    }
    return *loop_;
  }

  /// Made last, so that the float16 copy gets only the room that the rest leaves.
  const Labeler& labeler() {
    if (!labeler_) labeler_.emplace(context_, models_, copies_, labels_.bounds != nullptr);
    return *labeler_;
  }

  [[nodiscard]] Pass pass(bool final) const {
    return whole_pass(context_, models_, labels_, final);
  }

  void assign(const Context& context, const Pass& pass) {
    label_in_parts(context, labeler(), pass);
    if (loop_) loop_->state.accumulate(context, pass);
  }

  const Context& context_;
  RowCopies& copies_;
  SumLayout layout_;
  SumTable table_;
  ModelSet models_;
  Buffer<std::int32_t> label_buffer_;
  Labels labels_;
  std::optional<Loop> loop_;
  std::optional<Labeler> labeler_;
};

}  // namespace

std::size_t model_bytes(const Rows& rows, int k, SumLayout layout) {
  constexpr std::size_t fixed = 1024;  // its shape, status, counters and inertia
  return fixed + rows.count * sizeof(std::int32_t) + sizeof(double) * k * rows.cols +
         Labeler::model_bytes(rows, k) + LloydState::model_bytes(rows, k, layout);
}

std::unique_ptr<core::PartBatch> make_batch(const Context& context, RowCopies& copies,
                                            SumLayout layout, const SumTable& table,
                                            std::span<const core::Centers> models) {
  std::size_t bytes = 0;
  std::int64_t clusters = 0;
  for (const core::Centers& centers : models) {
    const auto k = static_cast<int>(centers.size() / context.rows.cols);
    bytes += model_bytes(context.rows, k, layout);
    clusters += k;
  }
  if (bytes + Labeler::scratch_bytes(context.rows, clusters) > context.memory.available()) {
    copies.drop_half_rows();
  }
  return std::make_unique<Batch>(context, copies, layout, table, models);
}

void predict(const Context& context, RowCopies& copies, const core::Centers& centers,
             std::int32_t* labels) {
  const ModelSet model(context, {&centers, 1});
  label_in_parts(context, Labeler(context, model, copies, false),
                 whole_pass(context, model, {labels}, true));
}

}  // namespace warpmeans::cuda
