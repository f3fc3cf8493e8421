#include "backends/cpu/block.hpp"

#include <algorithm>
#include <optional>

#include "backends/cpu/assign/assigner.hpp"
#include "backends/cpu/assign/transform.hpp"
#include "backends/cpu/scratch.hpp"
#include "backends/cpu/silhouette/scorer.hpp"
#include "backends/cpu/update/clusters.hpp"
#include "backends/host/block.hpp"
#include "kernels/cpu/canonical.hpp"

namespace warpmeans::cpu {
namespace {

class Block final : public core::HostBlock {
 public:
  using HostBlock::HostBlock;

  void make_way(std::size_t bytes) override {
    if (coded_ && context_.memory.available() < bytes) coded_->drop_codes();
  }

  void copy_rows(std::span<const std::int64_t> rows, std::byte* target) override {
    const std::int64_t row_bytes = std::int64_t{rows_.cols} * element_bytes(rows_.type);
    const std::int64_t count = std::ssize(rows);
    const std::int64_t step = divide_up(std::int64_t{1} << 18, row_bytes + 64);
    const int workers = context_.threads.workers_for(static_cast<double>(count * row_bytes) / 2);
    context_.threads.run(divide_up(count, step), workers, [&](std::int64_t item, int /*worker*/) {
      const std::int64_t first = item * step;
      core::copy_host_rows(rows_, rows.subspan(first, std::min(step, count - first)),
                           target + first * row_bytes);
    });
  }

  std::unique_ptr<core::Assigner> assigner(core::ModelSet& models,
                                           const core::AssignerPlan& plan) override {
    if (!plan.single_pass && !coded_) {
      coded_.emplace(context_, copy_bytes_ - std::min(copy_bytes_, factor_bytes()));
    }
    return make_assigner(context_, plan.single_pass ? nullptr : &coded_.value(),
                         static_cast<ModelSet&>(models), plan);
  }

  std::unique_ptr<core::Scorer> scorer() override {
    return make_scorer(context_, metric_, coded_ ? &*coded_ : nullptr);
  }

  void predict(core::ModelSet& model, std::int32_t* labels) override {
    coded_.reset();
    cpu::predict({input_, context_.threads, context_.memory},
                 static_cast<ModelSet&>(model).models().front(), labels);
  }

  void transform(const core::Centers& centers, void* distances) override {
    cpu::transform({input_, context_.threads, context_.memory}, centers, distances);
  }

  void add_sums(const core::RowFormat& format, const core::Labeling& labeling, int k,
                std::int64_t* slabs) override {
    cpu::add_sums(context_, format.table(), labeling.labels, k, slabs);
  }

  void add_scatter(const core::Labeling& labeling, const core::Centers& centers,
                   ScatterSums* sums) override {
    cpu::add_scatter(context_, labeling.labels, centers, sums);
  }

 private:
  [[nodiscard]] int pass_workers(double operations_per_value) const {
    const double operations =
        static_cast<double>(input_.count) * input_.cols * operations_per_value;
    return Scratch::affordable(context_.threads.workers_for(operations),
                               context_.memory.available(), input_.cols, 0);
  }

  Extremes find_extremes(const Rows& rows) override {
    const std::int64_t step = divide_up(std::int64_t{1} << 17, std::min(rows.cols, 128));
    std::vector<Magnitudes> found(divide_up(rows.count, step));
    context_.threads.run(std::ssize(found), pass_workers(1), [&](std::int64_t item, int) {
      found[item] = survey(rows, item * step, std::min(step, rows.count - item * step));
    });
    Extremes all;
    for (std::int64_t item = 0; item < std::ssize(found); ++item) {
      if (!usable(found[item].largest)) return {core::find_fault(rows, item * step)};
      all.smallest = std::min(all.smallest, found[item].smallest_nonzero);
      all.largest = std::max(all.largest, found[item].largest);
    }
    return all;
  }

  void find_scales(const Rows& rows, double* scales) override {
    const int workers = pass_workers(4);
    const Scratch scratch(context_.memory, workers, rows.cols, 0);
    const int step = Scratch::staged_rows(rows.cols);
    const std::int64_t stride = padded(rows.cols);
    context_.threads.run(divide_up(rows.count, step), workers, [&](std::int64_t item, int worker) {
      const std::int64_t first = item * step;
      const auto count = static_cast<int>(std::min<std::int64_t>(step, rows.count - first));
      stage_range(rows, first, count, scratch[worker].staged);
      for (int i = 0; i < count; ++i) {
        scales[first + i] = staged_unit_scale(scratch[worker].staged + i * stride, stride);
      }
    });
  }

  Context context_{rows_, executor_.threads(), executor_.memory()};
  /// It serves one assigner after another.
  std::optional<CodedRows> coded_;
};

}  // namespace

std::unique_ptr<core::Block> make_block(core::Executor& executor, const AnyMatrix& values,
                                        Metric metric, std::size_t copy_bytes) {
  return std::make_unique<Block>(executor, values, metric, copy_bytes);
}

}  // namespace warpmeans::cpu
