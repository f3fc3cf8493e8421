// Three things overlap: threads pack a slice into pinned memory, the link carries the slices before
// it, and kernels work on the block before those. So a pass runs at the rate of the slowest.
// A source must be read on the calling thread, and there reading and kernels take turns.
#include "backends/cuda/feed.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <future>
#include <vector>

#include "backends/cuda/platform/card.hpp"
#include "backends/cuda/platform/streams.hpp"
#include "runtime/thread_pool.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans::cuda {
namespace {

/// The link starts on a slice as soon as it is packed. Its copy takes some 200 microseconds, which
/// is long beside the cost of queueing it and of waking the threads.
constexpr std::int64_t slice_bytes = std::int64_t{8} << 20;
constexpr std::int64_t item_bytes = std::int64_t{256} << 10;

/// A host matrix as lines of values, in the order of its dense copy.
struct Lines {
  const void* data;
  std::int64_t length;
  std::int64_t line_stride;
  std::int64_t value_stride;

  /// Columns that are contiguous stay so, because transposing them is slower than the link.
  static bool by_column(const AnyMatrix& matrix) {
    return !matrix.read && (matrix.cols == 1 || matrix.strides.row == 1);
  }

  static Lines of(const AnyMatrix& matrix) {
    const auto [down, across] = matrix.strides;
    if (by_column(matrix)) return {matrix.data, matrix.rows, across, down};
    if (down == matrix.cols * across) return {matrix.data, matrix.rows * matrix.cols, 0, across};
    return {matrix.data, matrix.cols, down, across};
  }

  /// Writes values `first` to `end` - 1 of the dense copy that starts at `target`.
  template <class T>
  void pack(std::int64_t first, std::int64_t end, T* target) const {
    for (std::int64_t line = first / length, skipped = first % length; first < end; ++line) {
      const T* source = static_cast<const T*>(data) + line * line_stride + skipped * value_stride;
      const std::int64_t count = std::min(length - skipped, end - first);
      if (value_stride == 1) {
        std::memcpy(target + first, source, count * sizeof(T));
      } else {
        for (std::int64_t i = 0; i < count; ++i) target[first + i] = source[i * value_stride];
      }
      first += count;
      skipped = 0;
    }
  }
};

/// Whether the link can take the rows from where they are.
bool needs_no_packing(const AnyMatrix& matrix) {
  if (matrix.read || matrix.strides.row != matrix.cols || matrix.strides.col != 1) return false;
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, matrix.data), "to describe the points' memory");
  return attributes.type == cudaMemoryTypeHost;
}

Handle<void> take_pinned(std::size_t bytes) {
  void* data = nullptr;
  const cudaError_t error = cudaMallocHost(&data, bytes);
  if (error == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw OutOfMemory(bytes, "the host cannot pin them");
  }
  check(error, "to pin host memory");
  return {data, cudaFreeHost};
}

class CardFeed final : public core::Feed {
 public:
  CardFeed(const Context& context, const AnyMatrix& points, std::int64_t block_rows, int threads)
      : context_(context),
        points_(points),
        value_bytes_(element_bytes(points_.type)),
        direct_(needs_no_packing(points_)),
        threads_(threads, context.monitor) {
    const std::size_t bytes = block_rows * points_.cols * value_bytes_;
    lanes_.resize(block_rows < points_.rows ? 2 : 1);
    for (Lane& lane : lanes_) {
      lane.on_card = context.memory.take<std::byte>(bytes);
      if (!direct_) lane.pinned = take_pinned(bytes);
    }
  }

  /// A copy in flight must not outlive its buffers. A failure here is that of a block which
  /// nobody has asked for.
  ~CardFeed() override {
    if (ahead_.valid()) ahead_.wait();
    if (cudaStreamSynchronize(copies_.get()) != cudaSuccess) cudaGetLastError();
  }

  AnyMatrix load(RowRange range, RowRange next) override {
    if (ahead_.valid()) ahead_.get();
    if (lanes_[turn_].held != range) turn_ = (turn_ + 1) % lanes_.size();
    Lane& lane = lanes_[turn_];
    follow_kernels();
    if (lane.held != range) fetch(lane, range);
    check(cudaStreamWaitEvent(context_.stream, lane.arrived.get(), 0), "to wait for an event");
    if (next.size() > 0) fetch_ahead(lanes_[1 - turn_], next);

    AnyMatrix block =
        core::dense_rows(lane.on_card.data(), range.size(), points_, MemorySpace::device);
    if (Lines::by_column(points_)) block.strides = {1, range.size()};
    return block;
  }

 private:
  /// The way of one block to the card.
  struct Lane {
    Handle<void> pinned{nullptr, cudaFreeHost};
    Buffer<std::byte> on_card;
    Handle<CUevent_st> arrived = make_event();
    RowRange held{};
  };

  /// Later copies wait for what is on the caller's stream now: the lanes' allocation, and kernels
  /// that read the block they replace.
  void follow_kernels() {
    check(cudaEventRecord(kernels_.get(), context_.stream), "to record an event");
    check(cudaStreamWaitEvent(copies_.get(), kernels_.get(), 0), "to wait for an event");
  }

  void fetch_ahead(Lane& lane, RowRange range) {
    if (lane.held == range) return;
    if (points_.read || direct_) return fetch(lane, range);
    // Where no thread can start, the fetch is put off until its rows are wanted.
    ahead_ = std::async(std::launch::async | std::launch::deferred, [this, &lane, range] {
      const BesideCaptures beside_captures;
      check(cudaSetDevice(context_.card.ordinal), "to select the card");
      fetch(lane, range);
    });
  }

  /// Returns once the copies are queued.
  void fetch(Lane& lane, RowRange range) {
    lane.held = {};
    if (!direct_) check(cudaEventSynchronize(lane.arrived.get()), "to copy rows");
    const std::int64_t row_bytes = points_.cols * value_bytes_;
    const std::int64_t slice_rows = divide_up(slice_bytes, row_bytes);
    const auto* dense = static_cast<const std::byte*>(direct_ ? core::rows_in(points_, range).data
                                                              : lane.pinned.get());
    for (std::int64_t done = 0; done < range.size(); done += slice_rows) {
      const RowRange slice{done, std::min(done + slice_rows, range.size())};
      if (!direct_) fill(lane.pinned.get(), range, slice);
      check(cudaMemcpyAsync(lane.on_card.data() + done * row_bytes, dense + done * row_bytes,
                            slice.size() * row_bytes, cudaMemcpyHostToDevice, copies_.get()),
            "to copy rows");
    }
    check(cudaEventRecord(lane.arrived.get(), copies_.get()), "to record an event");
    lane.held = range;
  }

  /// Writes a slice of the block's dense copy. It is measured in rows, whatever the layout.
  void fill(void* dense, RowRange range, RowRange slice) {
    const std::int64_t first = slice.begin * points_.cols;
    if (points_.read) {
      core::read_into(static_cast<std::byte*>(dense) + first * value_bytes_, points_,
                      {range.begin + slice.begin, range.begin + slice.end}, context_.monitor);
      return;
    }
    const Lines lines = Lines::of(core::rows_in(points_, range));
    const std::int64_t end = first + slice.size() * points_.cols;
    const std::int64_t step = item_bytes / value_bytes_;
    threads_.run(
        divide_up(end - first, step), threads_.size(), [&](std::int64_t item, int /*worker*/) {
          const std::int64_t from = first + item * step;
          with_element_type(points_.type, [&](auto tag) {
            lines.pack(from, std::min(from + step, end), static_cast<decltype(tag)*>(dense));
          });
        });
  }

  const Context& context_;
  AnyMatrix points_;
  std::int64_t value_bytes_;
  bool direct_;
  core::ThreadPool threads_;
  Handle<CUstream_st> copies_ = make_stream();
  Handle<CUevent_st> kernels_ = make_event();
  std::vector<Lane> lanes_;
  std::size_t turn_ = 0;
  /// While it is valid, its thread has the threads and the other lane.
  std::future<void> ahead_;
};

}  // namespace

std::unique_ptr<core::Feed> make_feed(const Context& context, const AnyMatrix& points,
                                      std::int64_t block_rows, int threads) {
  return std::make_unique<CardFeed>(context, points, block_rows, threads);
}

}  // namespace warpmeans::cuda
