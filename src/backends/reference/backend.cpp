#include <algorithm>
#include <cmath>

#include "backends/host/block.hpp"
#include "backends/reference/reference.hpp"
#include "kernels/common/distance.hpp"

namespace warpmeans {
namespace reference {
namespace {

class Block final : public core::HostBlock {
 public:
  using HostBlock::HostBlock;

  std::unique_ptr<core::Assigner> assigner(core::ModelSet& models,
                                           const core::AssignerPlan& plan) override {
    return make_assigner(context_, static_cast<ModelSet&>(models), plan);
  }

  std::unique_ptr<core::Scorer> scorer() override { return make_scorer(context_); }

  void predict(core::ModelSet& set, std::int32_t* labels) override {
    const Model& model = static_cast<ModelSet&>(set).models.front();
    for (std::int64_t row = 0; row < input_.count; ++row) {
      context_.monitor.poll();
      labels[row] = nearest_center(input_[row], model.centers.data(), model.k, input_.cols).label;
    }
  }

  void transform(const core::Centers& centers, void* distances) override {
    const std::int64_t k = std::ssize(centers) / input_.cols;
    for (std::int64_t row = 0; row < input_.count; ++row) {
      context_.monitor.poll();
      for (std::int64_t label = 0; label < k; ++label) {
        const double distance =
            std::sqrt(squared_distance(input_[row], &centers[label * input_.cols], input_.cols));
        if (input_.type == ElementType::float64) {
          static_cast<double*>(distances)[row * k + label] = distance;
        } else {
          static_cast<float*>(distances)[row * k + label] = static_cast<float>(distance);
        }
      }
    }
  }

  void add_sums(const core::RowFormat& format, const core::Labeling& labeling, int /*k*/,
                std::int64_t* slabs) override {
    const SumTable table = format.table();
    for (std::int64_t row = 0; row < rows_.count; ++row) {
      context_.monitor.poll();
      add_row(rows_, row, 1, table, slabs + labeling.labels[row] * table.size);
    }
  }

  void add_scatter(const core::Labeling& labeling, const core::Centers& centers,
                   ScatterSums* sums) override {
    for (std::int64_t row = 0; row < rows_.count; ++row) {
      context_.monitor.poll();
      const std::int64_t cluster = labeling.labels[row];
      const double square =
          squared_distance(rows_[row], &centers[cluster * rows_.cols], rows_.cols);
      ++sums[cluster].rows;
      sums[cluster].weight.add(rows_.weight(row));
      sums[cluster].squares.add(rows_.weight(row) * square);
      sums[cluster].distances.add(rows_.weight(row) * std::sqrt(square));
    }
  }

 private:
  Extremes find_extremes(const Rows& rows) override {
    Extremes found{core::find_fault(rows, 0)};
    for (std::int64_t row = 0; row < rows.count; ++row) {
      for (int col = 0; col < rows.cols; ++col) {
        const double magnitude = std::abs(rows[row][col]);
        if (magnitude > 0) found.smallest = std::min(found.smallest, magnitude);
        found.largest = std::max(found.largest, magnitude);
      }
    }
    return found;
  }

  void find_scales(const Rows& rows, double* scales) override {
    for (std::int64_t row = 0; row < rows.count; ++row)
      scales[row] = unit_scale(rows[row], rows.cols);
  }

  Context context_{rows_, metric_, executor_.memory(), executor_.monitor()};
};

class Backend final : public core::Backend {
 public:
  using core::Backend::Backend;

  std::unique_ptr<core::Block> open_block(const AnyMatrix& values, Metric metric,
                                          std::size_t copy_bytes) override {
    return std::make_unique<Block>(*this, values, metric, copy_bytes);
  }

  std::unique_ptr<core::Columns> open_columns(const AnyMatrix& points) override {
    return make_columns(*this, points);
  }

  std::unique_ptr<core::ModelSet> place_models(const core::RowFormat& format,
                                               std::span<const core::Centers> starts) override {
    return std::make_unique<ModelSet>(format, starts);
  }

  std::size_t model_bytes(const core::RowFormat& format, std::int64_t rows, int k) override {
    return rows * (sizeof(std::int32_t) + sizeof(double)) + sizeof(double) * k * format.center.cols;
  }

  HostKernels host_kernels() override { return reference::host_kernels(); }
};

}  // namespace
}  // namespace reference

std::unique_ptr<core::Backend> core::make_reference_backend(const Task& task) {
  return std::make_unique<reference::Backend>(task);
}

}  // namespace warpmeans
