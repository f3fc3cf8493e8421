#include "backends/cuda/update/cluster_sums.cuh"

#include <algorithm>
#include <vector>

#include "backends/cuda/platform/launch.cuh"
#include "kernels/cuda/update/accumulate.cuh"

namespace warpmeans::cuda {
namespace {

// The card sums unequal weights themselves as one more column, of ones.

int width_of(const core::RowFormat& format) {
  return format.center.cols + (format.weights ? 1 : 0);
}

SumLayout layout_of(const core::RowFormat& format) {
  if (!format.weights) return layout_for(format.values);
  const BitRange with_ones{std::min(format.values.low, 0), std::max(format.values.high, 1)};
  return layout_for(product_range(with_ones, *format.weights));
}

}  // namespace

ClusterSums::ClusterSums(const Context& context, const core::RowFormat& format, int models,
                         std::int64_t clusters, int max_k)
    : max_k_(max_k),
      limbs_(
          context.memory.take<std::int64_t>(clusters * layout_of(format).limbs * width_of(format))),
      sizes_(context.memory.take<std::int64_t>(clusters)),
      occupied_(context.memory.take<std::int32_t>(models)),
      view_{layout_of(format), width_of(format), limbs_.data(),
            sizes_.data(),     occupied_.data(), nullptr} {
  clear(context);
}

std::size_t ClusterSums::model_bytes(const core::RowFormat& format, int k) {
  return k * sizeof(std::int64_t) * (layout_of(format).limbs * width_of(format) + 1);
}

void ClusterSums::clear(const Context& context) {
  context.fill(limbs_.data(), 0, limbs_.size() * sizeof(std::int64_t));
  context.fill(sizes_.data(), 0, sizes_.size() * sizeof(std::int64_t));
  context.fill(occupied_.data(), 0, occupied_.size() * sizeof(std::int32_t));
}

void ClusterSums::accumulate(const Context& context, const Pass& pass, SummedRows& rows) const {
  Sums sums = view_;
  sums.summed = rows.labels.data();
  const std::int64_t whole_model = std::int64_t{max_k_} * (1 + view_.layout.limbs * view_.width);
  const auto cells =
      static_cast<int>(std::min<std::int64_t>(whole_model, context.plan.table_cells));
  // A block should have a few thousand values to add when all its rows move.
  const int block_rows = std::max(32, 4096 / view_.width);
  launch(context, cuda::accumulate,
         grid_by_model(context, pass.models.count, pass.rows.count, block_rows, 4), block_threads,
         accumulate_shared_bytes(cells), pass, sums, cells);
}

void ClusterSums::add_to_host(const Context& context, const SumTable& table,
                              std::int64_t* slabs) const {
  const std::vector<std::int64_t> limbs = context.download(limbs_.data(), limbs_.size());
  const std::vector<std::int64_t> sizes = context.download(sizes_.data(), sizes_.size());
  auto own = limbs.begin();
  for (const std::int64_t size : sizes) {
    slabs[SumTable::count_word] += size;
    for (int limb = 0; limb < view_.layout.limbs; ++limb) {
      for (int col = 0; col < view_.width; ++col, ++own) {
        if (const std::int64_t word = view_.slab_word(table, limb, col); word >= 0) {
          slabs[word] += *own;
        }
      }
    }
    slabs += table.size;
  }
}

}  // namespace warpmeans::cuda
