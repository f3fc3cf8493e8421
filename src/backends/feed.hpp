// Streamed rows on their way to a backend.
#pragma once

#include <cstdint>

#include "kernels/common/rows.hpp"
#include "runtime/monitor.hpp"

namespace warpmeans::core {

class Feed {
 public:
  virtual ~Feed() = default;

  /// Some rows of the input, in the executor's memory, until the next call. `next` is likely to be
  /// asked for next, unless it is empty. On the host, a range always comes to the same address.
  virtual AnyMatrix load(RowRange range, RowRange next) = 0;
};

/// Some rows of a matrix that has `data`.
AnyMatrix rows_in(const AnyMatrix& matrix, RowRange range);

/// Some rows of a source, read into `target`, with chances to cancel.
AnyMatrix read_into(void* target, const AnyMatrix& source, RowRange range, Monitor& monitor);

/// Rows of the type and width of `like`, one after another.
AnyMatrix dense_rows(const void* data, std::int64_t rows, const AnyMatrix& like, MemorySpace space);

}  // namespace warpmeans::core
