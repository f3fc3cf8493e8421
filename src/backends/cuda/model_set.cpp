#include "backends/cuda/model_set.hpp"

#include <algorithm>

namespace warpmeans::cuda {

ModelSet::ModelSet(const Context& context, const core::RowFormat& format,
                   std::span<const core::Centers> models)
    : context_(context), format_(format), shapes_(1) {
  for (const core::Centers& centers : models) {
    const auto k = format.clusters_of(centers);
    const Shape start = shapes_.back();
    shapes_.back().k = k;
    shapes_.push_back({0, start.first + k, start.first_float + round_up(k, float_vector),
                       start.first_half + round_up(k, warp_tile)});
    max_k_ = std::max(max_k_, k);
    starts_.insert(starts_.end(), centers.begin(), centers.end());
  }
  fits_float32_ = std::ranges::all_of(
      starts_, [](double value) { return round_to_output(value, ElementType::float32) == value; });
  card_shapes_ = context.upload(shapes_);
  statuses_ = context.upload(std::vector<Status>(models.size()));
  centers_ = context.upload(starts_);
  view_ = {static_cast<std::int32_t>(models.size()), card_shapes_.data(), statuses_.data(),
           centers_.data()};
}

}  // namespace warpmeans::cuda
