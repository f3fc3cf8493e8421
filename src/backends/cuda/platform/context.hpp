// What every launch needs: the rows, the card, the caller's stream and the call's memory.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "backends/cuda/plan.hpp"
#include "kernels/common/rows.hpp"
#include "runtime/memory.hpp"
#include "runtime/monitor.hpp"
#include "warpmeans/metric.hpp"

namespace warpmeans::cuda {

/// Throws DeviceError, naming the `action` ("to launch a kernel"), unless `error` is success.
void check(cudaError_t error, const char* action);

template <class T>
using Handle = std::unique_ptr<T, cudaError_t (*)(T*)>;

/// A graph in which each node follows the one before.
struct Chain {
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t last = nullptr;

  /// `add` has the signature of cudaGraphAddKernelNode, less its last parameter.
  template <class Add>
  void extend(Add add) {
    cudaGraphNode_t node = nullptr;
    const bool first = last == nullptr;
    check(add(&node, graph, first ? nullptr : &last, first ? 0 : 1), "to add to a graph");
    last = node;
  }
};

struct Card {
  int ordinal;
  /// 10 * major + minor.
  int compute_capability;
  int multiprocessors;
  /// The most that one block can ask for.
  int shared_bytes;

  /// Blocks that fit the shared memory of a multiprocessor, which is 1 KiB more than one can ask
  /// for. CUDA keeps that much of each block's, and a few static variables take 512 bytes.
  [[nodiscard]] int blocks_that_fit(int dynamic_bytes) const {
    return (shared_bytes + 1024) / (dynamic_bytes + 512 + 1024);
  }
};

Card describe_card(int ordinal);

/// Holds copies of host values until the stream has read them. CUDA promises that a copy has read a
/// pageable source on return only for cudaMemcpy, and not for cudaMemcpyAsync.
class StagedSources {
 public:
  explicit StagedSources(cudaStream_t stream) : stream_(stream) {}
  ~StagedSources();
  StagedSources(const StagedSources&) = delete;
  StagedSources& operator=(const StagedSources&) = delete;

  /// Null if that would hold more than a mebibyte, where a wait costs less than the second copy.
  const void* hold(const void* source, std::size_t bytes);

  /// After a wait for `finished`. A copy of the context may have been given another stream.
  void release(cudaStream_t finished);

 private:
  cudaStream_t stream_;
  std::vector<std::vector<std::byte>> sources_;
  std::size_t bytes_ = 0;
};

/// What a term of the canonical distance costs, in terms of the float32 screen.
inline constexpr std::int64_t canonical_cost = 16;

/// The card is current while a Context is in use. Copies and fills are queued on the stream.
struct Context {
  /// On the card, whether or not the input was.
  Rows rows;
  Metric metric;
  /// Where the caller's input lives, and so where results go.
  MemorySpace input_space;
  Card card;
  cudaStream_t stream;
  core::Memory& memory;
  core::Monitor& monitor;
  Plan plan = {};
  /// If given, launches and fills go here instead of on the stream, and nothing else may be asked.
  Chain* chain = nullptr;
  std::shared_ptr<StagedSources> staged = std::make_shared<StagedSources>(stream);

  /// Waits for the stream.
  void synchronize() const;

  /// Waits for the stream, then lets the caller cancel. For use between the launches of a long
  /// pass.
  void checkpoint() const;

  /// Rows in one launch of a pass whose rows each cost as much as `terms` of the float32 screen.
  [[nodiscard]] std::int64_t rows_per_launch(std::int64_t terms) const {
    return std::clamp<std::int64_t>(plan.terms_per_launch / std::max<std::int64_t>(terms, 1), 1,
                                    rows.count);
  }

  /// Calls `queue(RowRange)` for each range of the rows, with a checkpoint between them.
  template <class Queue>
  void for_each_row_range(std::int64_t part_size, Queue queue) const {
    for (std::int64_t begin = 0; begin < rows.count; begin += part_size) {
      if (begin > 0) checkpoint();
      queue(RowRange{begin, std::min(begin + part_size, rows.count)});
    }
  }

  /// Between any two memory spaces. Until `synchronize`, a host source must stay as it is, and a
  /// host target is not valid.
  void copy(void* target, const void* source, std::size_t bytes) const;

  /// From the host to the card. The source may be reused at once.
  void send(void* target, const void* source, std::size_t bytes) const;

  void fill(void* target, int byte, std::size_t bytes) const;

  template <class T>
  [[nodiscard]] Buffer<T> zeros(std::size_t count) const {
    Buffer<T> buffer = memory.take<T>(count);
    fill(buffer.data(), 0, count * sizeof(T));
    return buffer;
  }

  /// That is -1 for an integer, and NaN for a float.
  template <class T>
  [[nodiscard]] Buffer<T> all_bits_set(std::size_t count) const {
    Buffer<T> buffer = memory.take<T>(count);
    fill(buffer.data(), 0xff, count * sizeof(T));
    return buffer;
  }

  template <class T>
  [[nodiscard]] Buffer<T> upload(std::span<const T> values) const {
    Buffer<T> buffer = memory.take<T>(values.size());
    send(buffer.data(), values.data(), values.size_bytes());
    return buffer;
  }

  template <class T>
  [[nodiscard]] Buffer<T> upload(const std::vector<T>& values) const {
    return upload(std::span(values));
  }

  /// Blocks.
  template <class T>
  [[nodiscard]] std::vector<T> download(const T* source, std::size_t count) const {
    std::vector<T> values(count);
    copy(values.data(), source, count * sizeof(T));
    synchronize();
    return values;
  }
};

}  // namespace warpmeans::cuda
