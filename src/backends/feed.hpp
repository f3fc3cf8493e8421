#pragma once

#include <cstdint>
#include <memory>

#include "backends/backend.hpp"

namespace warpmeans::core {

/// Consecutive rows of this rank's input, whatever their weight.
struct Stretch {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// Brings streamed rows, a stretch at a time, to the backends that serve them.
class Feed {
 public:
  virtual ~Feed() = default;

  /// The task of a backend for `stretch`, whose points are good until the next call. The backend of
  /// the last one is gone. `next` is likely to be asked for next, unless it is empty.
  virtual core::Task load(Stretch stretch, Stretch next) = 0;
};

/// Some rows of a matrix that has `data`.
AnyMatrix rows_in(const AnyMatrix& matrix, Stretch stretch);

/// Some rows of a source, read into `target`, with chances to cancel.
AnyMatrix read_into(void* target, const AnyMatrix& source, Stretch stretch, core::Monitor& monitor);

/// Leaves a matrix where it is, and reads a source into a buffer.
std::unique_ptr<Feed> make_host_feed(const core::Task& task, std::int64_t chunk_rows,
                                     core::Memory& memory);

}  // namespace warpmeans::core
