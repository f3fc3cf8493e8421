#include "backends/cuda/update/cluster_sums.cuh"

#include <algorithm>
#include <vector>

#include "backends/cuda/platform/launch.cuh"
#include "kernels/cuda/update/accumulate.cuh"

namespace warpmeans::cuda {
namespace {

int sum_width(const Rows& rows) { return rows.cols + (rows.weights != nullptr ? 1 : 0); }

}  // namespace

ClusterSums::ClusterSums(const Context& context, int models, std::int64_t clusters, int max_k,
                         SumLayout layout)
    : max_k_(max_k),
      limbs_(context.zeros<std::int64_t>(clusters * layout.limbs * sum_width(context.rows))),
      sizes_(context.zeros<std::int32_t>(clusters)),
      occupied_(context.zeros<std::int32_t>(models)),
      summed_(context.all_bits_set<std::int32_t>(models * context.rows.count)),
      moved_(context.all_bits_set<std::uint32_t>(models * moved_words(context.rows.count))),
      view_{layout,        sum_width(context.rows), limbs_.data(),
            sizes_.data(), occupied_.data(),        summed_.data()} {}

std::size_t ClusterSums::model_bytes(const Rows& rows, int k, SumLayout layout) {
  return k * (sizeof(std::int64_t) * layout.limbs * sum_width(rows) + sizeof(std::int32_t)) +
         rows.count * sizeof(std::int32_t) + moved_words(rows.count) * sizeof(std::uint32_t);
}

void ClusterSums::accumulate(const Context& context, const Pass& pass) const {
  const std::int64_t whole_model = std::int64_t{max_k_} * (1 + view_.layout.limbs * view_.width);
  const auto cells =
      static_cast<int>(std::min<std::int64_t>(whole_model, context.plan.table_cells));
  // A block should have a few thousand values to add when all its rows move.
  const int block_rows = std::max(32, 4096 / view_.width);
  launch(context, cuda::accumulate,
         grid_by_model(context, pass.models.count, pass.rows.count, block_rows, 4), block_threads,
         accumulate_shared_bytes(cells), pass, view_, cells);
}

void ClusterSums::add_to_host(const Context& context, const SumTable& table,
                              std::int64_t* slabs) const {
  const std::vector<std::int64_t> limbs = context.download(limbs_.data(), limbs_.size());
  const std::vector<std::int32_t> sizes = context.download(sizes_.data(), sizes_.size());
  auto own = limbs.begin();
  for (const std::int32_t size : sizes) {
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
