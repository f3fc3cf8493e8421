#include "backends/cuda/backend.hpp"

#include <numeric>
#include <optional>

#include "backends/cuda/assign/assigner.hpp"
#include "backends/cuda/block.hpp"
#include "backends/cuda/columns/columns.hpp"
#include "backends/cuda/feed.hpp"
#include "backends/cuda/input.hpp"
#include "backends/cuda/platform/card.hpp"
#include "backends/cuda/platform/card_links.hpp"
#include "backends/cuda/upload.hpp"

namespace warpmeans {
namespace cuda {
namespace {

class Backend final : public core::Backend {
 public:
  Backend(const core::Task& task, int ordinal, const Plan& plan)
      : core::Backend(task, task.device.allocator() ? task.device.allocator() : pool_allocator(),
                      MemorySpace::device, task.device.stream()),
        device_(task.device),
        budget_(task.budget),
        scope_(ordinal, device_.stream()),
        context_{{},
                 Metric::euclidean,
                 MemorySpace::host,
                 describe_card(ordinal),
                 device_.stream(),
                 memory(),
                 monitor(),
                 plan} {}

  detail::Allocation allocate_result(std::size_t bytes, MemorySpace space) override {
    std::shared_ptr<Allocator> allocator = device_.allocator();
    if (!allocator) {
      allocator = space == MemorySpace::device ? result_allocator(context_.card.ordinal)
                                               : core::host_allocator();
    }
    return core::allocate(allocator, bytes, space, context_.stream);
  }

  void copy(void* target, const void* source, std::size_t bytes) override {
    context_.copy(target, source, bytes);
    context_.synchronize();
  }

  bool link_cards(const core::Ranks& ranks) override { return cuda::link_cards(context_, ranks); }

  void sum_over_cards(const core::Ranks& ranks, std::span<std::int64_t> words) override {
    cuda::sum_over_cards(context_, ranks, words);
  }

  std::unique_ptr<core::Block> open_block(const AnyMatrix& values, Metric metric,
                                          std::size_t /*copy_bytes*/) override {
    return make_block(context_for(values, metric), values);
  }

  std::unique_ptr<core::Columns> open_columns(const AnyMatrix& points) override {
    return make_columns(context_for(points, Metric::euclidean), points);
  }

  std::unique_ptr<core::Feed> open_feed(const AnyMatrix& points, std::int64_t block_rows) override {
    // Each streamed block takes its working memory anew. A caller's allocator does its own caching.
    if (!device_.allocator() && !block_memory_) {
      block_memory_.emplace(keeping_allocator(context_.card.ordinal), MemorySpace::device,
                            context_.stream, budget_);
    }
    if (points.space == MemorySpace::device) return core::Backend::open_feed(points, block_rows);
    return make_feed(context_, points, block_rows, device_.threads());
  }

  std::unique_ptr<core::ModelSet> place_models(const core::RowFormat& format,
                                               std::span<const core::Centers> starts) override {
    return std::make_unique<ModelSet>(context_, format, starts);
  }

  std::size_t model_bytes(const core::RowFormat& format, std::int64_t rows, int k) override {
    return cuda::model_bytes(format, rows, k);
  }

  core::Centers read_matrix(const AnyMatrix& matrix) override {
    if (matrix.space == MemorySpace::host) return core::Backend::read_matrix(matrix);
    core::RowList all(matrix.rows);
    std::iota(all.begin(), all.end(), 0);
    return read_rows(context_, bring_to_card(context_, "centers", matrix).rows, all);
  }

 private:
  Context context_for(const AnyMatrix& values, Metric metric) {
    return {rows_of(values), metric,          values.space,
            context_.card,   context_.stream, block_memory_ ? *block_memory_ : memory(),
            monitor(),       context_.plan,   nullptr,
            context_.staged};
  }

  Device device_;
  core::Budget* budget_;
  CardScope scope_;
  /// It has no rows.
  Context context_;
  std::optional<core::Memory> block_memory_;
};

}  // namespace

std::unique_ptr<core::Backend> make_backend(const core::Task& task, const Plan& plan) {
  return std::make_unique<Backend>(task, choose_card(task.points, task.device), plan);
}

}  // namespace cuda

std::unique_ptr<core::Backend> core::make_cuda_backend(const Task& task) {
  return cuda::make_backend(task, {});
}

std::size_t core::free_card_bytes(const AnyMatrix& points, const Device& device) {
  const cuda::CardScope scope(cuda::choose_card(points, device), device.stream());
  std::size_t free = 0;
  std::size_t total = 0;
  cuda::check(cudaMemGetInfo(&free, &total), "to report free memory");
  return free;
}

}  // namespace warpmeans
