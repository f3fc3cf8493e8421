// A backend is an executor with kernels. It makes the objects that hold them, each declared in a
// header beside this one: Block, ModelSet with its Assigner and Updater, Scorer, Columns and Feed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "backends/block.hpp"
#include "backends/feed.hpp"
#include "kernels/common/host_kernels.hpp"
#include "runtime/executor.hpp"
#include "runtime/memory_plan.hpp"

namespace warpmeans::core {

class Columns;

HostKernels cpu_host_kernels();

class Backend : public Executor {
 public:
  explicit Backend(const Task& task) : Executor(task) {}

  /// Reads no row yet. The block may keep `copy_bytes` of optional copies from pass to pass.
  virtual std::unique_ptr<Block> open_block(const AnyMatrix& values, Metric metric,
                                            std::size_t copy_bytes) = 0;

  virtual std::unique_ptr<Columns> open_columns(const AnyMatrix& points) = 0;

  /// Brings `points` to blocks, at most `block_rows` at a time.
  virtual std::unique_ptr<Feed> open_feed(const AnyMatrix& points, std::int64_t block_rows);

  virtual std::unique_ptr<ModelSet> place_models(const RowFormat& format,
                                                 std::span<const Centers> starts) = 0;

  /// What one model takes, with its updater and its assigner for `rows` rows.
  virtual std::size_t model_bytes(const RowFormat& format, std::int64_t rows, int k) = 0;

  /// The means of k clusters from their slabs on the host, not rounded; zeros for an empty one.
  virtual Centers means(const RowFormat& format, const std::int64_t* slabs, int k);

  /// A small matrix from either memory space.
  virtual Centers read_matrix(const AnyMatrix& matrix);

  virtual HostKernels host_kernels() { return cpu_host_kernels(); }

 protected:
  using Executor::Executor;
};

std::unique_ptr<Backend> make_reference_backend(const Task& task);
std::unique_ptr<Backend> make_cpu_backend(const Task& task);

/// Throws DeviceError if device input is not on the named card. The backend waits for the stream at
/// its end, so that is idle when a public call returns.
std::unique_ptr<Backend> make_cuda_backend(const Task& task);

inline std::unique_ptr<Backend> make_backend(Place place, const Task& task) {
  return place == Place::card  ? make_cuda_backend(task)
         : place == Place::cpu ? make_cpu_backend(task)
                               : make_reference_backend(task);
}

}  // namespace warpmeans::core
