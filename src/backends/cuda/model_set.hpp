#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backends/backend.hpp"
#include "backends/cuda/platform/context.hpp"
#include "kernels/cuda/views.hpp"

namespace warpmeans::cuda {

/// The centers and statuses of a batch, on the card.
class ModelSet final : public core::ModelSet {
 public:
  ModelSet(const Context& context, const core::RowFormat& format,
           std::span<const core::Centers> models);

  std::unique_ptr<core::Updater> updater(std::int64_t rows) override;

  core::Centers centers(int model) override {
    const std::int64_t cols = format_.center.cols;
    return context_.download(view_.centers + shape(model).first * cols, shape(model).k * cols);
  }

  [[nodiscard]] const Models& view() const { return view_; }
  [[nodiscard]] int count() const { return view_.count; }
  [[nodiscard]] const Shape& shape(int model) const { return shapes_[model]; }
  [[nodiscard]] int max_k() const { return max_k_; }

  /// Where one more model would start: the lengths of the arrays.
  [[nodiscard]] const Shape& end() const { return shapes_.back(); }
  [[nodiscard]] std::int64_t clusters() const { return end().first; }

  /// The centers that the models started from, by cluster, on the host.
  [[nodiscard]] const core::Centers& starts() const { return starts_; }

  /// Whether float32 holds every value of the starting centers.
  [[nodiscard]] bool fits_float32() const { return fits_float32_; }

 private:
  const Context& context_;
  core::RowFormat format_;
  std::vector<Shape> shapes_;
  core::Centers starts_;
  int max_k_ = 0;
  bool fits_float32_ = true;
  Buffer<Shape> card_shapes_;
  Buffer<Status> statuses_;
  Buffer<double> centers_;
  Models view_{};
};

}  // namespace warpmeans::cuda
