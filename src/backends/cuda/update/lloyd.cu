#include "backends/cuda/update/lloyd.cuh"

#include "backends/cuda/platform/launch.cuh"
#include "kernels/cuda/update/exchange_sums.cuh"
#include "kernels/cuda/update/refill.cuh"
#include "kernels/cuda/update/update.cuh"

namespace warpmeans::cuda {

std::size_t LloydState::model_bytes(const Rows& rows, int k, SumLayout layout) {
  const std::size_t by_cluster = sizeof(double) * (rows.cols + 1) + sizeof(float);
  return ClusterSums::model_bytes(rows, k, layout) + k * by_cluster + rows.count * sizeof(float);
}

LloydState::LloydState(const Context& context, const ModelSet& models, SumLayout layout)
    : models_(models),
      sums_(context, models.count(), models.clusters(), models.max_k(), layout),
      bounds_(context.all_bits_set<float>(
          context.plan.row_bounds ? models.count() * context.rows.count : 0)),
      drifts_(context.zeros<float>(models.clusters())),
      means_(context.memory.take<double>(models.clusters() * context.rows.cols)),
      shifts_(context.memory.take<double>(models.clusters())),
      notes_(context.zeros<UpdateNotes>(models.count())),
      totals_(sums_.view()) {}

void LloydState::track(Labels& labels) {
  labels.moved = sums_.moved();
  labels.bounds = bounds_.data();
  labels.drifts = drifts_.data();
}

void LloydState::add_sums(const Context& context, const SumTable& table, int model,
                          std::int64_t* slabs) const {
  const Shape& shape = models_.shape(model);
  launch(context, export_sums, grid_for(context, shape.k * table.size, block_threads),
         block_threads, 0, sums_.view(), shape, table, slabs);
}

void LloydState::load_totals(const Context& context, const SumTable& table,
                             const std::int64_t* slabs) {
  if (total_counts_.empty()) {
    total_limbs_ = context.memory.take<std::int64_t>(models_.clusters() * totals_.layout.limbs *
                                                     totals_.width);
    total_counts_ = context.memory.take<std::int32_t>(models_.clusters() + models_.count());
    totals_.limbs = total_limbs_.data();
    totals_.sizes = total_counts_.data();
    totals_.occupied = totals_.sizes + models_.clusters();
  }
  context.fill(totals_.occupied, 0, models_.count() * sizeof(std::int32_t));
  launch(context, import_sums, grid_for(context, models_.clusters() * table.size, block_threads),
         block_threads, 0, totals_, models_.view(), models_.clusters(), table, slabs);
}

void LloydState::update(const Context& context, const Labeler& labeler, const StopRule& rule) {
  const Update update{context.rows,   models_.view(), totals_,       means_.data(),
                      shifts_.data(), drifts_.data(), notes_.data(), labeler.moved()};
  launch(context, move_centers, static_cast<unsigned>(models_.clusters()),
         center_threads(context.rows.cols), 0, update, labeler.floats(), labeler.halves());
  // A block should have a few rounds of gaps to measure.
  const int k = models_.max_k();
  const int centers_per_block =
      rule.tol > 0 ? divide_up(4 * subwarps_per_block(context.rows.cols), k) : block_threads;
  launch(context, advance_models, grid_by_model(context, models_.count(), k, centers_per_block, 4),
         block_threads, 0, update, rule, labeler.floats().scaling.scale);
}

void LloydState::refill(const Context& context, Pass pass, int model,
                        std::span<const std::int64_t> rows,
                        std::span<const std::int32_t> clusters) const {
  const Buffer<std::int64_t> card_rows = context.upload(rows);
  const Buffer<std::int32_t> card_clusters = context.upload(clusters);
  launch(context, refill_clusters, grid_for(context, std::ssize(rows), block_threads),
         block_threads, 0, pass, model, card_rows.data(), card_clusters.data(), std::ssize(rows));
  pass.final = true;  // no other model has moves waiting
  if (!rows.empty()) accumulate(context, pass);
}

}  // namespace warpmeans::cuda
