// Host rows that come to the card in parts, and ranks with cards: on cards and under the emulator.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <thread>
#include <vector>

#include "backends/cuda/feed.hpp"
#include "backends/cuda/platform/card.hpp"
#include "backends/cuda/platform/card_links.hpp"
#include "backends/cuda/platform/nccl.hpp"
#include "tests/cuda/device_support.hpp"
#include "tests/cuda/split_job.hpp"

namespace warpmeans::test {
namespace {

using Streaming = DeviceTest;
using CardLinks = DeviceTest;

AnyMatrix in_chunks(AnyMatrix points, std::int64_t chunk_rows) {
  points.chunk_rows = chunk_rows;
  return points;
}

TEST_F(Streaming, TakesOneTwoOrManyParts) {
  const SplitJob job;
  for (const std::int64_t chunk_rows : {600, 599, 130}) {
    job.expect_fit(in_chunks(job.table.view(), chunk_rows), Device::cuda());
  }
}

TEST_F(Streaming, TakesPinnedRowsFromWhereTheyAre) {
  const SplitJob job;
  float* data = nullptr;
  require_success(cudaMallocHost(&data, job.table.values.size() * sizeof(float)));
  const cuda::Handle<void> pinned(data, cudaFreeHost);
  std::ranges::copy(job.table.values, data);
  job.expect_fit(in_chunks(MatrixView(data, job.table.rows, 3), 250), Device::cuda());
}

TEST_F(Streaming, ReadsASourceOnTheCallingThreadAndPassesItsErrorOn) {
  const SplitJob job;
  int reads_left = 1000;
  const auto read = [&, caller = std::this_thread::get_id()](auto first, auto count, float* rows) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    if (--reads_left == 0) throw std::range_error("unreadable");
    std::copy_n(&job.table.values[first * 3], count * 3, rows);
  };
  const RowSource<float> source{job.table.rows, 3, read, 250};
  job.expect_fit(source, Device::cuda());
  for (const int failed : {1, 2, 6}) {
    reads_left = failed;
    EXPECT_THROW(fit(source, job.options, Device::cuda()), std::range_error);
  }
}

// Ranges of more than one slice, in any order and whatever was announced.
#ifdef __SANITIZE_THREAD__
constexpr int packing_threads = 1;  // packaged oneTBB is not instrumented
#else
constexpr int packing_threads = 3;
#endif

TEST_F(Streaming, DeliversAnyRangeOfAnyLayout) {
  constexpr std::int64_t cols = 3;
  constexpr std::int64_t chunk = 400'000;
  constexpr std::int64_t rows = chunk + 7;
  std::vector<double> values(2 * rows * cols);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i);
  core::Monitor monitor({});
  core::Memory memory(cuda::pool_allocator(), MemorySpace::device, nullptr);
  const cuda::Context context{
      {}, Metric::euclidean, MemorySpace::host, cuda::describe_card(0), nullptr, memory, monitor};
  for (const Strides strides : {Strides{cols, 1}, {1, rows + 5}, {cols + 1, 1}, {-2 * cols, 2}}) {
    const double* data = values.data() + (strides.row < 0 ? (1 - rows) * strides.row : 0);
    const auto feed =
        cuda::make_feed(context, MatrixView(data, rows, cols, strides), chunk, packing_threads);
    using Step = std::pair<RowRange, RowRange>;
    for (const auto& [range, next] :
         {Step{{chunk, rows}, {0, chunk}}, Step{{0, chunk}, {chunk, rows}}, Step{{5, 7}, {9, 10}},
          Step{{5, 7}, {}}}) {
      const AnyMatrix part = feed->load(range, next);
      const auto copy = context.download(static_cast<const double*>(part.data), part.rows * cols);
      ASSERT_EQ(part.rows, range.size());
      for (std::int64_t row = 0; row < part.rows; row += row % 5 + 1) {
        const std::int64_t col = row % cols;
        ASSERT_EQ(copy[row * part.strides.row + col * part.strides.col],
                  data[(range.begin + row) * strides.row + col * strides.col]);
      }
    }
  }
}

TEST_F(CardLinks, OneCardSumsWithItself) {
  if (cuda::nccl::version() == 0) GTEST_SKIP() << "no NCCL";
  const std::vector<std::int64_t> words{1, -2, INT64_MAX};
  const DeviceArray<std::int64_t> on_card(words);
  const auto clique = cuda::nccl::join(cuda::nccl::make_id(), 0, 1);
  clique->sum({on_card.data(), words.size()}, nullptr);
  EXPECT_EQ(on_card.to_host(), words);
}

TEST_F(CardLinks, TwoCardsGiveTheResultOfOneProcess) {
  if (why_no_gpu(1)) GTEST_SKIP() << "no second card";
  if (cuda::nccl::version() == 0) GTEST_SKIP() << "no NCCL";
  const SplitJob job;
  on_two_ranks([&](const std::shared_ptr<Communicator>& link) {
    const int card = link->rank();
    job.expect_fit_on_rank(link, card);
    job.expect_fit_on_rank(link, card, card * std::int64_t{150});

    core::Monitor monitor({});
    core::Memory memory(cuda::pool_allocator(), MemorySpace::device, nullptr);
    const cuda::CardScope scope(card, nullptr);
    EXPECT_TRUE(cuda::link_cards({{},
                                  Metric::euclidean,
                                  MemorySpace::host,
                                  cuda::describe_card(card),
                                  nullptr,
                                  memory,
                                  monitor},
                                 core::Ranks(Device::cuda(card).with_communicator(link))));
  });
}

}  // namespace
}  // namespace warpmeans::test
