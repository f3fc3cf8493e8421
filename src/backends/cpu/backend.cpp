#include <algorithm>
#include <cmath>
#include <optional>

#include "algorithms/silhouette/queries.hpp"
#include "backends/cpu/assign/batch.hpp"
#include "backends/cpu/assign/labeler.hpp"
#include "backends/cpu/assign/transform.hpp"
#include "backends/cpu/scratch.hpp"
#include "backends/cpu/silhouette/silhouette.hpp"
#include "backends/cpu/update/clusters.hpp"
#include "backends/host_backend.hpp"
#include "backends/silhouette_plan.hpp"
#include "kernels/cpu/canonical.hpp"
#include "kernels/cpu/update/sums.hpp"

namespace warpmeans {
namespace cpu {
namespace {

class Backend final : public core::HostBackend {
 public:
  explicit Backend(const core::Task& task)
      : HostBackend(task),
        threads_(task.device.threads(), *task.monitor),
        context_{rows_, {}, threads_, memory_} {}

  core::Fault prepare() override {
    const std::int64_t block = divide_up(std::int64_t{1} << 17, std::min(rows_.cols, 128));
    std::vector<Magnitudes> parts(divide_up(rows_.count, block));
    threads_.run(std::ssize(parts), pass_workers(1), [&](std::int64_t item, int /*worker*/) {
      parts[item] = survey(rows_, item * block, std::min(block, rows_.count - item * block));
    });
    Magnitudes all;
    for (std::int64_t item = 0; item < std::ssize(parts); ++item) {
      if (!usable(parts[item].largest)) return core::find_fault(rows_, item * block);
      all.smallest_nonzero = std::min(all.smallest_nonzero, parts[item].smallest_nonzero);
      all.largest = std::max(all.largest, parts[item].largest);
    }
    set_range(bit_range(all.smallest_nonzero, all.largest, precision_of(rows_.type)));
    return task_.metric == Metric::cosine ? measure_lengths(all.smallest_nonzero) : core::Fault{};
  }

  void weigh(const core::WeightPlan& plan) override {
    HostBackend::weigh(plan);
    context_.rows = rows_;
    context_.table = table();
  }

  void set_range(BitRange range) override {
    HostBackend::set_range(range);
    context_.table = table();
  }

  /// Labels and bound gap for the rows, the centers with their codes, and the sums. What else a
  /// model keeps per row, it keeps only if there is room.
  std::size_t model_bytes(int k) override {
    return 4 * rows_.count + rows_.count / 4 + k * (10 * padded(rows_.cols) + 64) +
           ClusterSums::bytes(context_, k, threads_.size());
  }

  std::unique_ptr<core::PartBatch> start_part(std::vector<core::Centers> models) override {
    std::size_t needed = 512 << 10;  // for a round of seeding
    int largest = 0;
    for (const core::Centers& centers : models) {
      const auto k = static_cast<int>(centers.size() / rows_.cols);
      needed += model_bytes(k);
      largest = std::max(largest, k);
    }
    if (!coded_) coded_.emplace(context_);
    coded_->keep_if_room(needed + 2 * Scratch::bytes(threads_.size(), rows_.cols, largest));
    return make_batch(context_, *coded_, models);
  }

  void predict(const core::Centers& centers, std::int32_t* labels) override {
    coded_.reset();
    context_.rows = all_rows();
    CodedRows rows(context_);
    Model model(context_, centers);
    rows.expect_single_pass(model.k);
    model.labels = labels;
    Model* const due = &model;
    Labeler(context_, rows, {due, 1}).run({&due, 1});
  }

  /// One pass gains nothing from keeping the rows' codes.
  double inertia(const core::Centers& centers) override {
    CodedRows rows(context_);
    rows.expect_single_pass(static_cast<int>(centers.size() / rows_.cols));
    const std::unique_ptr<core::Batch> batch = make_batch(context_, rows, {centers});
    return batch->finish().front();
  }

  core::Centers means_from(const std::int64_t* slabs, int k) override {
    // The center of Euclidean float64 rows is their plain mean.
    const Rows plain{.type = ElementType::float64, .cols = rows_.cols};
    const SumTable shape = table();
    constexpr std::int64_t block = 16;
    core::Centers means(std::int64_t{k} * plain.cols);
    const int workers = threads_.workers_for(4 * static_cast<double>(means.size()));
    threads_.run(divide_up(k, block), workers, [&](std::int64_t item, int /*worker*/) {
      std::vector<double> mean(shape.stride);
      const std::int64_t end = std::min<std::int64_t>(k, (item + 1) * block);
      for (std::int64_t cluster = item * block; cluster < end; ++cluster) {
        const std::int64_t* slab = slabs + cluster * shape.size;
        if (slab[SumTable::count_word] == 0) continue;
        take_center(plain, shape, slab, mean.data(), mean.data());
        std::copy_n(mean.begin(), plain.cols, &means[cluster * plain.cols]);
      }
    });
    return means;
  }

  Buffer<std::byte> copy_rows(std::span<const std::int64_t> rows) override {
    const std::int64_t row_bytes = std::int64_t{rows_.cols} * element_bytes(rows_.type);
    auto copy = memory_.take<std::byte>(rows.size() * row_bytes);
    const std::int64_t block = divide_up(std::int64_t{1} << 18, row_bytes + 64);
    const int workers = threads_.workers_for(static_cast<double>(copy.size()) / 2);
    threads_.run(
        divide_up(std::ssize(rows), block), workers, [&](std::int64_t item, int /*worker*/) {
          const std::int64_t first = item * block;
          core::copy_host_rows(rows_,
                               rows.subspan(first, std::min(block, std::ssize(rows) - first)),
                               copy.data() + first * row_bytes);
        });
    return copy;
  }

  void transform(const core::Centers& centers, void* distances) override {
    cpu::transform(context_, centers, distances);
  }

  void add_sums(const core::Labeling& labeling, int k, std::int64_t* slabs) override {
    cpu::add_sums(context_, labeling.labels, k, slabs);
  }

  void add_scatter(const core::Labeling& labeling, const core::Centers& centers,
                   ScatterSums* sums) override {
    cpu::add_scatter(context_, labeling.labels, centers, sums);
  }

  std::vector<core::SilhouetteSums> silhouette(std::span<const core::Labeling> labelings,
                                               std::span<const std::int64_t> sample) override {
    if (coded_) coded_->drop_codes();
    if (sample.empty() && memory_.available() >= rows_.count * core::list_bytes) {
      return cpu::silhouette(rows_, task_.metric, threads_, memory_, labelings);
    }
    return core::score_queries(
        *this, {rows_.count, rows_.cols, rows_.type, task_.metric, memory_.available()}, labelings,
        sample);
  }

  std::vector<core::LabelCount> count_labels(const core::Labeling& labeling) override {
    return cpu::count_labels(labeling, rows_.count, threads_);
  }

  void add_distances(const core::DistanceJob& job, std::span<double> sums) override {
    if (coded_) coded_->drop_codes();
    cpu::add_distances(rows_, task_.metric, threads_, memory_, job, sums);
  }

 private:
  [[nodiscard]] int pass_workers(double operations_per_value) const {
    const double operations = static_cast<double>(rows_.count) * rows_.cols * operations_per_value;
    return Scratch::affordable(threads_.workers_for(operations), memory_.available(), rows_.cols,
                               0);
  }

  core::Fault measure_lengths(double smallest_nonzero) {
    scales_ = memory_.take<double>(rows_.count);
    const int workers = pass_workers(4);
    const Scratch scratch(memory_, workers, rows_.cols, 0);
    const int block = Scratch::staged_rows(rows_.cols);
    const std::int64_t stride = padded(rows_.cols);
    threads_.run(divide_up(rows_.count, block), workers, [&](std::int64_t item, int worker) {
      const std::int64_t first = item * block;
      const auto count = static_cast<int>(std::min<std::int64_t>(block, rows_.count - first));
      stage_range(rows_, first, count, scratch[worker].staged);
      for (int i = 0; i < count; ++i) {
        scales_[first + i] = staged_unit_scale(scratch[worker].staged + i * stride, stride);
      }
    });
    const double* least = std::min_element(scales_.begin(), scales_.end());
    if (*least == 0) return {least - scales_.begin()};
    context_.rows.scales = rows_.scales = scales_.data();
    set_range(bit_range(smallest_nonzero * *least, 1, precision_of(ElementType::float64)));
    return {};
  }

  core::ThreadPool threads_;
  Context context_;
  std::optional<CodedRows> coded_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<core::PartBackend> core::make_cpu_backend(const Task& task) {
  return std::make_unique<cpu::Backend>(task);
}

}  // namespace warpmeans
