// The one collective that is left to NCCL. That library is large and may be absent, so it is loaded
// on first use.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>
#include <memory>
#include <span>

namespace warpmeans::cuda::nccl {

/// The library's version, or 0 if it is not installed or was not found at build time.
int version();

// The rest needs a version, and throws DeviceError.

/// What the ranks of a clique find each other by. One of them makes it.
using Id = std::array<char, 128>;
Id make_id();

/// One rank's end of the links between some cards.
class Clique {
 public:
  virtual ~Clique() = default;

  /// Queues an all-reduce in place. Every rank must do the same.
  virtual void sum(std::span<std::int64_t> words, cudaStream_t stream) = 0;
};

/// Waits for all ranks, each with a card of its own current. Destroying the result stops any sum
/// that is still queued, and may wait until the machine's other ranks have destroyed theirs.
std::unique_ptr<Clique> join(const Id& id, int rank, int size);

}  // namespace warpmeans::cuda::nccl
