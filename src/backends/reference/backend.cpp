#include <algorithm>
#include <cmath>
#include <utility>

#include "backends/host_backend.hpp"
#include "backends/reference/reference.hpp"
#include "kernels/common/distance.hpp"

namespace warpmeans {
namespace reference {
namespace {

class Backend final : public core::HostBackend {
 public:
  using HostBackend::HostBackend;

  core::Fault prepare() override {
    const core::Fault fault = core::find_fault(rows_, 0);
    if (fault.row >= 0) return fault;
    if (task_.metric == Metric::cosine) {
      scales_ = memory_.take<double>(rows_.count);
      for (std::int64_t row = 0; row < rows_.count; ++row) {
        scales_[row] = unit_scale(rows_[row], rows_.cols);
        if (scales_[row] == 0) return {row};
      }
      rows_.scales = scales_.data();
    }
    range_ = measure_range();
    return {};
  }

  std::size_t model_bytes(int k) override {
    return rows_.count * (sizeof(std::int32_t) + sizeof(double)) + sizeof(double) * k * rows_.cols;
  }

  std::unique_ptr<core::PartBatch> start_part(std::vector<core::Centers> models) override {
    return make_batch(context(), std::move(models));
  }

  void predict(const core::Centers& centers, std::int32_t* labels) override {
    const Rows rows = all_rows();
    const auto k = static_cast<int>(centers.size() / rows.cols);
    for (std::int64_t row = 0; row < rows.count; ++row) {
      task_.monitor->poll();
      labels[row] = nearest_center(rows[row], centers.data(), k, rows.cols).label;
    }
  }

  void transform(const core::Centers& centers, void* distances) override {
    const std::int64_t k = std::ssize(centers) / rows_.cols;
    for (std::int64_t row = 0; row < rows_.count; ++row) {
      task_.monitor->poll();
      for (std::int64_t label = 0; label < k; ++label) {
        const double distance =
            std::sqrt(squared_distance(rows_[row], &centers[label * rows_.cols], rows_.cols));
        if (rows_.type == ElementType::float64) {
          static_cast<double*>(distances)[row * k + label] = distance;
        } else {
          static_cast<float*>(distances)[row * k + label] = static_cast<float>(distance);
        }
      }
    }
  }

  void add_sums(const core::Labeling& labeling, int /*k*/, std::int64_t* slabs) override {
    reference::add_sums(context(), labeling.labels, slabs);
  }

  void add_scatter(const core::Labeling& labeling, const core::Centers& centers,
                   ScatterSums* sums) override {
    reference::add_scatter(context(), labeling.labels, centers, sums);
  }

  std::vector<core::SilhouetteSums> silhouette(std::span<const core::Labeling> labelings,
                                               std::span<const std::int64_t> sample) override {
    std::vector<core::SilhouetteSums> sums;
    for (const auto& labeling : labelings) {
      sums.push_back(reference::silhouette(context(), labeling, sample));
    }
    return sums;
  }

  void add_distances(const core::DistanceJob& job, std::span<double> sums) override {
    reference::add_distances(context(), job, sums);
  }

 private:
  [[nodiscard]] BitRange measure_range() const {
    double smallest = max_magnitude;
    double largest = 0;
    for (std::int64_t row = 0; row < rows_.count; ++row) {
      for (int col = 0; col < rows_.cols; ++col) {
        const double magnitude = std::abs(rows_[row][col]);
        if (magnitude > 0) smallest = std::min(smallest, magnitude);
        largest = std::max(largest, magnitude);
      }
    }
    return bit_range(smallest, largest, precision_of(ElementType::float64));
  }

  Context context() { return {rows_, task_.metric, table(), memory_, *task_.monitor}; }
};

}  // namespace
}  // namespace reference

std::unique_ptr<core::PartBackend> core::make_reference_backend(const Task& task) {
  return std::make_unique<reference::Backend>(task);
}

}  // namespace warpmeans
