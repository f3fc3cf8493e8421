#include "backends/cuda/platform/context.hpp"
#include "warpmeans/machine.hpp"

namespace warpmeans {

bool has_cuda_backend() { return true; }

std::vector<CardInfo> list_cards() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) {
    cudaGetLastError();  // having no card is an answer, so the caller's next check must not see it
    return {};
  }
  std::vector<CardInfo> cards;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp card{};
    cuda::check(cudaGetDeviceProperties(&card, ordinal), "to describe the card");
    cards.push_back({card.name, 10 * card.major + card.minor, card.totalGlobalMem});
  }
  return cards;
}

}  // namespace warpmeans
