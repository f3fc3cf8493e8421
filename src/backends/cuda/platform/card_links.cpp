#include "backends/cuda/platform/card_links.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <exception>
#include <memory>
#include <vector>

#include "backends/cuda/platform/nccl.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans::cuda {
namespace {

/// What `Communicator::card_links` holds.
struct Links {
  int ordinal;
  /// Null if the ranks cannot use NCCL.
  std::unique_ptr<nccl::Clique> clique;
};

/// Ordinals say nothing across processes, but a UUID names one card in the world.
bool cards_differ(const Context& context, const core::Ranks& ranks) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, context.card.ordinal), "to describe the card");
  auto cards = ranks.each(std::bit_cast<std::array<char, sizeof(cudaUUID_t)>>(properties.uuid));
  std::ranges::sort(cards);
  return std::ranges::adjacent_find(cards) == cards.end();
}

bool versions_agree(const core::Ranks& ranks) {
  const auto [oldest, newest] = std::ranges::minmax(ranks.each(nccl::version()));
  return oldest > 0 && oldest == newest;
}

/// Null if NCCL does not start on some rank. The sums then take the slower way through the host.
std::unique_ptr<nccl::Clique> join_clique(const core::Ranks& ranks) {
  std::vector<nccl::Id> ids;
  try {
    if (ranks.rank() == 0) ids.push_back(nccl::make_id());
  } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the others see that there is none
  }
  // No rank can fail between this exchange and `join`, which would wait for it.
  ids = ranks.gather(ids);
  if (ids.empty()) return nullptr;
  std::unique_ptr<nccl::Clique> clique;
  try {
    clique = nccl::join(ids.front(), ranks.rank(), ranks.communicator()->size());
  } catch (const DeviceError&) {
    cudaGetLastError();
  }
  return ranks.all(clique != nullptr) ? std::move(clique) : nullptr;
}

Links* links_of(const core::Ranks& ranks) {
  return static_cast<Links*>(ranks.communicator()->card_links().get());
}

}  // namespace

bool link_cards(const Context& context, const core::Ranks& ranks) {
  if (ranks.communicator()->size() == 1) return true;
  const Links* kept = links_of(ranks);
  if (!ranks.all(kept != nullptr && kept->ordinal == context.card.ordinal)) {
    ranks.communicator()->card_links().reset();
    auto links = std::make_shared<Links>(Links{context.card.ordinal, nullptr});
    if (cards_differ(context, ranks) && versions_agree(ranks)) links->clique = join_clique(ranks);
    ranks.communicator()->card_links() = links;
  }
  return links_of(ranks)->clique != nullptr;
}

void sum_over_cards(const Context& context, const core::Ranks& ranks,
                    std::span<std::int64_t> words) {
  if (ranks.communicator()->size() == 1) return;
  std::exception_ptr failure;
  try {
    links_of(ranks)->clique->sum(words, context.stream);
  } catch (...) {
    failure = std::current_exception();
  }
  if (ranks.least(failure ? 0 : 1) == 1) return;
  // The other cards would wait for the missing rank forever, and so would their hosts.
  ranks.communicator()->card_links().reset();
  if (failure) std::rethrow_exception(failure);
  ranks.meet();  // throws, because the failed rank does not come
}

}  // namespace warpmeans::cuda
