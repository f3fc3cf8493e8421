// The CPU backend: Highway kernels on the executor's threads.
#include <algorithm>

#include "backends/cpu/block.hpp"
#include "backends/cpu/columns/columns.hpp"
#include "backends/cpu/model_set.hpp"
#include "backends/cpu/update/cluster_sums.hpp"
#include "kernels/cpu/canonical.hpp"
#include "kernels/cpu/columns/eigen_steps.hpp"

namespace warpmeans {
namespace cpu {
namespace {

static_assert(panel_height == panel_rows);

class Backend final : public core::Backend {
 public:
  using core::Backend::Backend;

  std::unique_ptr<core::Block> open_block(const AnyMatrix& values, Metric metric,
                                          std::size_t copy_bytes) override {
    return make_block(*this, values, metric, copy_bytes);
  }

  std::unique_ptr<core::Columns> open_columns(const AnyMatrix& points) override {
    return make_columns(*this, points);
  }

  std::unique_ptr<core::ModelSet> place_models(const core::RowFormat& format,
                                               std::span<const core::Centers> starts) override {
    return std::make_unique<ModelSet>(*this, format, starts);
  }

  /// Labels and bounds for the rows, the centers with their codes, and the sums. What else a model
  /// keeps per row is optional.
  std::size_t model_bytes(const core::RowFormat& format, std::int64_t rows, int k) override {
    const int cols = format.center.cols;
    return 4 * rows + rows / 4 + k * (10 * padded(cols) + 64) +
           ClusterSums::bytes(memory(), format.table(), {k, rows * cols, threads().size()});
  }

  core::Centers means(const core::RowFormat& format, const std::int64_t* slabs, int k) override {
    // The center of Euclidean float64 rows is their plain mean.
    const CenterFormat plain{format.center.cols, ElementType::float64, false};
    const SumTable table = format.table();
    constexpr std::int64_t step = 16;
    core::Centers means(std::int64_t{k} * plain.cols);
    const int workers = threads().workers_for(4 * static_cast<double>(means.size()));
    threads().run(divide_up(k, step), workers, [&](std::int64_t item, int /*worker*/) {
      std::vector<double> mean(table.stride);
      const std::int64_t end = std::min<std::int64_t>(k, (item + 1) * step);
      for (std::int64_t cluster = item * step; cluster < end; ++cluster) {
        const std::int64_t* slab = slabs + cluster * table.size;
        if (slab[SumTable::count_word] == 0) continue;
        take_center(plain, table, slab, mean.data(), mean.data());
        std::copy_n(mean.begin(), plain.cols, &means[cluster * plain.cols]);
      }
    });
    return means;
  }
};

}  // namespace
}  // namespace cpu

HostKernels core::cpu_host_kernels() {
  return {cpu::panel_distances, cpu::update_and_multiply, cpu::rotate_strip, cpu::reflect_strip};
}

std::unique_ptr<core::Backend> core::make_cpu_backend(const Task& task) {
  return std::make_unique<cpu::Backend>(task);
}

}  // namespace warpmeans
