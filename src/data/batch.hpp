#pragma once

#include <memory>
#include <vector>

#include "data/parts.hpp"

namespace warpmeans::core {

/// How the ranks work together, which is the same on all of them.
struct Links {
  /// Sums go from card to card.
  bool cards = false;
  /// Also, all rows are resident, so every rank's statuses lag alike and none need wait for them.
  bool lagging = false;
};

std::unique_ptr<core::Batch> make_batch(Parts& parts, Links links,
                                        std::vector<core::Centers> models);

}  // namespace warpmeans::core
