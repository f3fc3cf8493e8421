#include "backends/cuda/update/clusters.hpp"

#include <span>
#include <vector>

#include "backends/cuda/platform/launch.cuh"
#include "backends/cuda/update/cluster_sums.cuh"
#include "kernels/cuda/update/cluster_figures.cuh"

namespace warpmeans::cuda {
namespace {

/// A labeling on the card.
class CardLabels {
 public:
  CardLabels(const Context& context, const core::Labeling& labeling) : labels_(labeling.labels) {
    if (labeling.space != MemorySpace::host) return;
    copy_ = context.upload(std::span(labeling.labels, context.rows.count));
    labels_ = copy_.data();
  }

  [[nodiscard]] const std::int32_t* data() const { return labels_; }

 private:
  const std::int32_t* labels_;
  Buffer<std::int32_t> copy_;
};

}  // namespace

void add_sums(const Context& context, const core::RowFormat& format, const core::Labeling& labeling,
              int k, std::int64_t* slabs) {
  const CardLabels labels(context, labeling);
  const Buffer<Shape> card_shape = context.upload(std::vector{Shape{k, 0, 0, 0}});
  const ClusterSums sums(context, format, 1, k, k);
  SummedRows summed(context, 1);
  // The sums only read the labels.
  const Labels tracked{const_cast<std::int32_t*>(labels.data()), summed.moved.data()};
  const Models model{1, card_shape.data(), nullptr, nullptr};
  sums.accumulate(context,
                  {context.rows, {0, context.rows.count}, model, tracked, Cover::all, nullptr},
                  summed);
  sums.add_to_host(context, format.table(), slabs);
}

void add_scatter(const Context& context, const core::Labeling& labeling,
                 const core::Centers& centers, ScatterSums* totals) {
  const Rows& rows = context.rows;
  const auto k = static_cast<int>(centers.size() / rows.cols);
  const CardLabels labels(context, labeling);
  const Buffer<double> card_centers = context.upload(centers);
  Buffer<ScatterSums> sums = context.zeros<ScatterSums>(k);
  context.for_each_row_range(
      context.rows_per_launch(canonical_cost * rows.cols), [&](RowRange range) {
        launch(context, sum_scatter,
               grid_for(context, range.size(), subwarps_per_block(rows.cols), 4), block_threads, 0,
               rows, range, labels.data(), k, card_centers.data(), sums.data());
      });

  const std::vector<ScatterSums> own = context.download(sums.data(), sums.size());
  for (int label = 0; label < k; ++label) totals[label].add(own[label]);
}

}  // namespace warpmeans::cuda
