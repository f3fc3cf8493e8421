// Bins the models into packs and the packs into sections (packs.hpp), and launches `screen_packed`.
#include "backends/cuda/assign/packed_screen.cuh"

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "backends/cuda/platform/launch.cuh"
#include "kernels/cuda/assign/tensor_core/screen_packed.cuh"

namespace warpmeans::cuda {
namespace {

/// Blocks that the registers of a multiprocessor hold.
int resident_blocks(int warps) { return 2 * block_threads / warp_lanes / warps; }

auto packed_kernel(int steps) {
  switch (steps) {
    case 1: return screen_packed<1>;
    case 2: return screen_packed<2>;
    case 4: return screen_packed<4>;
    default: return screen_packed<8>;
  }
}

/// Takes the models from the largest down, so that those of a pack are of nearly one size. Models
/// share a pack only where that takes no more instructions than a pack for each.
std::vector<Pack> pack_models(const ModelSet& models, bool shared,
                              const std::function<bool(int strips)>& fits) {
  // Besides its strips, a lone model costs about this many for the rows' loads and the merge.
  constexpr int lone_overhead = 2;
  std::vector<std::int32_t> order(models.count());
  std::iota(order.begin(), order.end(), 0);
  const auto k_of = [&](int model) { return models.shape(model).k; };
  std::ranges::stable_sort(order, std::greater{}, k_of);

  std::vector<Pack> packs;
  for (int first = 0; first < models.count(); first += packs.back().count) {
    const int most = std::min(pack_lanes, models.count() - first);
    int apart = 0;
    for (int i = 0; i < most; ++i) {
      apart += divide_up(k_of(order[first + i]), strip_centers) + lone_overhead;
    }
    const int together = divide_up(k_of(order[first]), 2);
    const bool shares = shared && most > 2 && together <= apart && fits(together);
    Pack pack{{}, shares ? most : 1, 0, 0};
    pack.strips = shares ? together : divide_up(k_of(order[first]), strip_centers);
    for (int lane = 0; lane < pack_lanes; ++lane) {
      pack.models[lane] = order[first + std::min(lane, pack.count - 1)];
    }
    packs.push_back(pack);
  }
  return packs;
}

/// Deals the packs out to `sections`, and returns the strips of the longest.
int deal(std::vector<Pack>& packs, int sections) {
  std::vector<int> lengths(sections);
  for (int index = 0; index < std::ssize(packs); ++index) {
    packs[index].first_strip = lengths[index % sections];
    lengths[index % sections] += packs[index].strips;
  }
  return std::ranges::max(lengths);
}

}  // namespace

PackedScreen::PackedScreen(const Context& context, const ModelSet& models)
    : layout_(PackedLayout::for_cols(context.rows.cols)) {
  const int warps = context.plan.packed_warps;
  const auto fits = [&](int strips) {
    return context.card.blocks_that_fit(layout_.bytes(warps, strips)) > 0;
  };
  std::vector<Pack> packs = pack_models(models, context.plan.shared_packs, fits);
  const auto count = static_cast<int>(packs.size());

  // Take enough sections to fill the card, and then more until each fits shared memory.
  const std::int64_t blocks = divide_up(context.rows.count, warps * layout_.rows());
  auto sections =
      static_cast<int>(std::clamp<std::int64_t>(context.card.multiprocessors / blocks, 1, count));
  while (!fits(deal(packs, sections))) ++sections;
  const int strips = deal(packs, sections);
  buffer_ = context.upload(packs);
  packs_ = {buffer_.data(), count, sections, strips};
}

void PackedScreen::label(const Context& context, const Pass& pass, const HalfScreen& screen,
                         const Undecided& undecided) const {
  const int warps = context.plan.packed_warps;
  const int bytes = layout_.bytes(warps, packs_.strips);
  const int resident = std::min(context.card.blocks_that_fit(bytes), resident_blocks(warps));
  launch(
      context, packed_kernel(layout_.steps),
      grid_by_model(context, packs_.sections, pass.range.size(), warps * layout_.rows(), resident),
      warps * warp_lanes, bytes, pass, screen, undecided, packs_);
}

}  // namespace warpmeans::cuda
