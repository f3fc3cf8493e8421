#include "backends/cuda/platform/launch.cuh"
#include "backends/cuda/update/updater.cuh"
#include "kernels/cuda/update/exchange_sums.cuh"
#include "kernels/cuda/update/update.cuh"

namespace warpmeans::cuda {

std::unique_ptr<core::Updater> ModelSet::updater(std::int64_t /*rows*/) {
  return std::make_unique<Updater>(context_, format_, *this);
}

std::size_t Updater::model_bytes(const core::RowFormat& format, int k) {
  return ClusterSums::model_bytes(format, k) +
         k * (sizeof(double) * (format.center.cols + 1) + sizeof(float));
}

Updater::Updater(const Context& context, const core::RowFormat& format, const ModelSet& models)
    : context_(context),
      format_(format),
      models_(models),
      sums_(context, format, models.count(), models.clusters(), models.max_k()),
      drifts_(context.zeros<float>(models.clusters())),
      means_(context.memory.take<double>(models.clusters() * format.center.cols)),
      shifts_(context.memory.take<double>(models.clusters())),
      notes_(context.zeros<UpdateNotes>(models.count())),
      statuses_(context, models) {}

void Updater::carry() {
  const std::int64_t sums = models_.clusters() * sums_.view().width;
  launch(context_, carry_sums, grid_for(context_, sums, block_threads), block_threads, 0,
         sums_.view(), models_.clusters());
}

std::span<std::int64_t> Updater::share() {
  const SumTable table = format_.table();
  if (!totals_) {
    table_ = context_.memory.take<std::int64_t>(models_.clusters() * table.size);
    totals_.emplace(context_, format_, models_.count(), models_.clusters(), models_.max_k());
  }
  context_.fill(table_.data(), 0, table_.size() * sizeof(std::int64_t));
  launch(context_, export_sums, grid_for(context_, std::ssize(table_), block_threads),
         block_threads, 0, sums_.view(), models_.clusters(), table, table_.data());
  return table_;
}

void Updater::update(const StopRule& rule) {
  if (rule.tol != rule_.tol || rule.max_iter != rule_.max_iter) replay_.reset();
  rule_ = rule;
  replay_.run(context_, [&](const Context& context) { launch_update(context, rule); });
  statuses_.count_step(rule);
}

void Updater::launch_update(const Context& context, const StopRule& rule) {
  const Sums& sums = totals_ ? totals_->view() : sums_.view();
  if (totals_) {
    context.fill(sums.occupied, 0, models_.count() * sizeof(std::int32_t));
    launch(context, import_sums, grid_for(context, std::ssize(table_), block_threads),
           block_threads, 0, sums, models_.view(), models_.clusters(), format_.table(),
           table_.data());
  }
  const bool copies = labeler_ != nullptr;
  const FloatScreen floats = copies ? labeler_->floats() : FloatScreen{};
  const Update update{
      format_.center, models_.view(), sums,          means_.data(),
      shifts_.data(), drifts_.data(), notes_.data(), copies ? labeler_->moved() : MovedCenters{}};
  const int cols = format_.center.cols;
  launch(context, move_centers, static_cast<unsigned>(models_.clusters()), center_threads(cols), 0,
         update, floats, copies ? labeler_->halves() : HalfScreen{});
  // A block should have a few rounds of gaps to measure.
  const int k = models_.max_k();
  const int centers_per_block =
      rule.tol > 0 ? divide_up(4 * subwarps_per_block(cols), k) : block_threads;
  launch(context, advance_models, grid_by_model(context, models_.count(), k, centers_per_block, 4),
         block_threads, 0, update, rule, floats.scaling.scale);
}

void Updater::mark_refilled(int model) {
  constexpr State refilled = State::refilled;
  context_.send(&models_.view().statuses[model].state, &refilled, sizeof refilled);
  statuses_.note_refill(model);
}

std::vector<std::int64_t> Updater::sizes(int model) {
  const Shape& shape = models_.shape(model);
  return context_.download(sums_.view().sizes + shape.first, shape.k);
}

}  // namespace warpmeans::cuda
