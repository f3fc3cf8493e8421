// Judging an elbow against noise, which has elbows too.
//
// The reference has the data's variance along each principal axis. It is a box of uniform rows if
// the data's tails are about as short as a box's, and otherwise a Gaussian. A box alone would hide
// groups that overlap, since it is as easy to cluster as they are.
#pragma once

#include <cstddef>
#include <cstdint>

#include "algorithms/select_k/elbow.hpp"
#include "data/dataset.hpp"

namespace warpmeans::core {

inline constexpr int reference_tables = 8;

/// How the data's curve stands out from that of noise, at one k.
struct Contrast {
  /// In its elbow score.
  bool sharper;
  /// In its fall from k = 1.
  bool tighter;
};

/// `curve` starts at k = 1. Reports each table as a step of `Stage::judging`.
Contrast compare_with_noise(Dataset& data, const Curve& curve, std::size_t point,
                            std::uint64_t seed);

}  // namespace warpmeans::core
