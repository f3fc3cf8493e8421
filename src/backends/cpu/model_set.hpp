#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "backends/backend.hpp"
#include "kernels/cpu/panel.hpp"

namespace warpmeans::cpu {

/// Centers in the kernels' layout: each padded with zeros to whole vectors.
Buffer<double> pad_centers(core::Memory& memory, const core::Centers& centers, int cols);

struct Model {
  [[nodiscard]] double* center(std::int64_t cluster) { return centers.data() + cluster * stride; }

  int k;
  std::int64_t stride;
  Buffer<double> centers;
  /// Each center's squared shift in the last update, or -1 if it stayed.
  std::vector<double> shifts;
  /// The updates that have moved any center.
  std::int32_t moves = 0;
  Status status{};
};

class ModelSet final : public core::ModelSet {
 public:
  ModelSet(core::Executor& executor, const core::RowFormat& format,
           std::span<const core::Centers> starts);

  std::unique_ptr<core::Updater> updater(std::int64_t rows) override;
  core::Centers centers(int model) override;

  [[nodiscard]] std::span<Model> models() { return models_; }

 private:
  core::Executor& executor_;
  core::RowFormat format_;
  std::vector<Model> models_;
};

}  // namespace warpmeans::cpu
