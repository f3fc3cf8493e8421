// Reading single rows, by their numbers among the rows in use. All ranks ask for the same rows and
// get the same answer, except where noted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/host/top_rows.hpp"
#include "data/dataset.hpp"

namespace warpmeans::core {

/// Their values, scaled for cosine and not rounded.
Centers read_rows(Dataset& data, std::span<const std::int64_t> rows);

/// Their weights as the blocks hold them: 1 each if all are equal.
std::vector<double> read_weights(Dataset& data, std::span<const std::int64_t> rows);

/// Their positions in the input of all ranks.
RowList locate(Dataset& data, std::span<const std::int64_t> rows);

/// For unequal weights: the `count` rows of highest `draw_priority`, ties to the lowest row.
RowList draw_rows(Dataset& data, std::uint64_t key, std::int64_t count);

/// Copies some of this rank's rows as they are stored, row-major, to working memory or, if they are
/// streamed from the host, to host memory. No other rank takes part.
Buffer<std::byte> copy_rows(Dataset& data, std::span<const std::int64_t> rows);

/// The leading rows of all ranks, highest first, given each one's own.
RowList top_of_ranks(const Ranks& ranks, const TopRows& own);

}  // namespace warpmeans::core
