// One assignment on a card: the Labeler's screens label the rows, and then `accumulate` moves those
// that changed between the Updater's sums. Nothing here waits, except to return values.
#include "backends/cuda/assign/assigner.hpp"

#include <vector>

#include "backends/cuda/assign/labeler.cuh"
#include "backends/cuda/assign/measure.hpp"
#include "backends/cuda/platform/launch.cuh"
#include "backends/cuda/platform/replay.hpp"
#include "backends/cuda/seed/seeding.hpp"
#include "backends/cuda/update/updater.cuh"
#include "kernels/cuda/update/refill.cuh"

namespace warpmeans::cuda {
namespace {

Pass whole_pass(const Context& context, const ModelSet& models, const Labels& labels, Cover cover) {
  return {context.rows, {0, context.rows.count}, models.view(), labels, cover, context.plan.tally};
}

void label_all_rows(const Context& context, const Labeler& labeler, Pass pass) {
  context.for_each_row_range(labeler.rows_per_launch(), [&](RowRange range) {
    pass.range = range;
    labeler.label(context, pass);
  });
}

/// Labels, the labels that the sums know, the bits of moved rows, and Hamerly's bounds.
std::size_t label_bytes(std::int64_t rows) {
  return rows * (2 * sizeof(std::int32_t) + sizeof(float)) +
         moved_words(rows) * sizeof(std::uint32_t);
}

class Assigner final : public core::Assigner {
 public:
  Assigner(const Context& context, RowCopies& copies, const ModelSet& models,
           const core::AssignerPlan& plan)
      : context_(context),
        models_(models),
        updater_(static_cast<Updater*>(plan.sums)),
        single_pass_(plan.single_pass),
        label_buffer_(context.all_bits_set<std::int32_t>(models.count() * context.rows.count)),
        summed_(context, updater_ != nullptr ? models.count() : 0),
        bounds_(context.all_bits_set<float>(
            iterates() && context.plan.row_bounds ? models.count() * context.rows.count : 0)),
        labels_{label_buffer_.data(), summed_.moved.data(), bounds_.data(),
                iterates() ? updater_->drifts() : nullptr},
        // Made last, so that the float16 copy gets only the memory that the rest leaves.
        labeler_(context, models, copies, !bounds_.empty()) {
    if (iterates()) updater_->refresh_copies_of(labeler_);
  }

  void assign() override {
    const Pass due = pass(single_pass_ ? Cover::updating : Cover::running);
    const auto launches = [&](const Context& context) { run(context, due); };
    // A pass in several ranges waits for each, which a graph cannot do and need not.
    const bool in_ranges = labeler_.rows_per_launch() < context_.rows.count;
    in_ranges || single_pass_ ? launches(context_) : replay_.run(context_, launches);
  }

  void label(std::span<const int> /*models*/) override { run(context_, pass(Cover::all)); }

  core::Labeling labeling(int model) override {
    return {labels_.labels + model * context_.rows.count, 1, MemorySpace::device};
  }

  std::vector<ExactSum> inertias(bool /*seeding_follows*/) override {
    return measure_inertias(context_, pass(Cover::all));
  }

  core::RowList farthest_rows(int model, std::int64_t count) override {
    return cuda::farthest_rows(context_, pass(Cover::running), model, count);
  }

  void refill(int model, std::span<const std::int64_t> rows,
              std::span<const std::int32_t> clusters) override {
    const Buffer<std::int64_t> card_rows = context_.upload(rows);
    const Buffer<std::int32_t> card_clusters = context_.upload(clusters);
    const Pass due = pass(Cover::updating);  // no other model has moves waiting
    launch(context_, refill_clusters, grid_for(context_, std::ssize(rows), block_threads),
           block_threads, 0, due, model, card_rows.data(), card_clusters.data(), std::ssize(rows));
    updater_->sums().accumulate(context_, due, summed_);
  }

  core::RowList draw_pool(int model, const SeedRound& round) override {
    return cuda::draw_pool(context_, pass(Cover::all), model, round);
  }

  std::vector<core::RowList> extend_seeds(std::span<const SeedRound> rounds) override {
    return run_seed_rounds(context_, pass(Cover::all), rounds);
  }

 private:
  [[nodiscard]] bool iterates() const { return updater_ != nullptr && !single_pass_; }

  [[nodiscard]] Pass pass(Cover cover) const {
    return whole_pass(context_, models_, labels_, cover);
  }

  void run(const Context& context, const Pass& pass) {
    label_all_rows(context, labeler_, pass);
    if (updater_ != nullptr) updater_->sums().accumulate(context, pass, summed_);
  }

  const Context& context_;
  const ModelSet& models_;
  Updater* updater_;
  bool single_pass_;
  Buffer<std::int32_t> label_buffer_;
  SummedRows summed_;
  Buffer<float> bounds_;
  Labels labels_;
  Labeler labeler_;
  Replay replay_;
};

}  // namespace

std::size_t model_bytes(const core::RowFormat& format, std::int64_t rows, int k) {
  constexpr std::size_t fixed = 1024;  // its shape, status, counters and inertia
  const int cols = format.center.cols;
  return fixed + label_bytes(rows) + sizeof(double) * k * cols +
         Labeler::model_bytes({.count = rows, .cols = cols}, k) + Updater::model_bytes(format, k);
}

std::unique_ptr<core::Assigner> make_assigner(const Context& context, RowCopies& copies,
                                              const ModelSet& models,
                                              const core::AssignerPlan& plan) {
  std::size_t bytes = Labeler::scratch_bytes(context.rows, models.clusters());
  for (int model = 0; model < models.count(); ++model) {
    bytes +=
        label_bytes(context.rows.count) + Labeler::model_bytes(context.rows, models.shape(model).k);
  }
  if (bytes > context.memory.available()) copies.drop_half_rows();
  return std::make_unique<Assigner>(context, copies, models, plan);
}

void predict(const Context& context, const ModelSet& model, std::int32_t* labels) {
  RowCopies copies(context);
  label_all_rows(context, Labeler(context, model, copies, false),
                 whole_pass(context, model, {labels}, Cover::all));
}

}  // namespace warpmeans::cuda
