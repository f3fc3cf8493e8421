#include "backends/cpu/model_set.hpp"

#include <algorithm>

#include "backends/cpu/update/updater.hpp"

namespace warpmeans::cpu {

Buffer<double> pad_centers(core::Memory& memory, const core::Centers& centers, int cols) {
  const std::int64_t k = std::ssize(centers) / cols;
  Buffer<double> result = memory.take<double>(k * padded(cols));
  for (std::int64_t cluster = 0; cluster < k; ++cluster) {
    double* end = std::copy_n(&centers[cluster * cols], cols, &result[cluster * padded(cols)]);
    std::fill_n(end, padded(cols) - cols, 0.0);
  }
  return result;
}

ModelSet::ModelSet(core::Executor& executor, const core::RowFormat& format,
                   std::span<const core::Centers> starts)
    : executor_(executor), format_(format) {
  const int cols = format.center.cols;
  models_.reserve(starts.size());
  for (const core::Centers& start : starts) {
    const int k = format.clusters_of(start);
    models_.push_back(
        {k, padded(cols), pad_centers(executor.memory(), start, cols), std::vector(k, -1.0)});
  }
}

std::unique_ptr<core::Updater> ModelSet::updater(std::int64_t rows) {
  return std::make_unique<Updater>(executor_, format_, models_, rows);
}

core::Centers ModelSet::centers(int index) {
  Model& model = models_[index];
  const std::int64_t cols = format_.center.cols;
  core::Centers values(model.k * cols);
  for (int cluster = 0; cluster < model.k; ++cluster) {
    std::copy_n(model.center(cluster), cols, &values[cluster * cols]);
  }
  return values;
}

}  // namespace warpmeans::cpu
