// What ranks ask of NCCL, as the emulator sees it.
#include <gtest/gtest.h>

#include <memory>

#include "tests/cuda/device_support.hpp"
#include "tests/cuda/split_job.hpp"
#include "tests/emulator/emulator.hpp"
#include "tests/emulator/nccl.hpp"

namespace warpmeans::test {
namespace {

using emulator::nccl_counters;
using emulator::nccl_settings;
using Link = std::shared_ptr<Communicator>;

class LinkedCards : public testing::Test {
 protected:
  LinkedCards() { nccl_counters.joins = nccl_counters.sums = nccl_counters.hangs = 0; }

  SplitJob job;
};

TEST_F(LinkedCards, IterateWithoutTheHost) {
  // Rows on which the centers creep along for hundreds of iterations.
  for (int i = 0; i < 600 * 3; ++i) job.table.values[i] = static_cast<float>(i);
  const auto counted = [&](int iterations) {
    job.options.max_iter = iterations;
    emulator::reset_counters();
    on_two_ranks([&](const Link& link) { job.expect_fit_on_rank(link, link->rank()); });
    return emulator::counters().host_synchronizations;
  };
  const std::size_t few = counted(4);
  // Two ranks look at their statuses every eighth step, with a copy and a wait each time.
  EXPECT_LE(counted(36), few + 2 * 4 * 2);
  EXPECT_EQ(nccl_counters.sums, 2 * (4 + 36));
  EXPECT_EQ(nccl_counters.hangs, 0);
}

TEST_F(LinkedCards, LinksLastUntilACardChanges) {
  on_two_ranks([&](const Link& link) {
    for (const int card : {link->rank(), link->rank(), 0, 1 - link->rank()}) {
      job.expect_fit_on_rank(link, card);
    }
  });
  EXPECT_EQ(nccl_counters.joins, 2 * 2);
}

TEST_F(LinkedCards, SumsGoThroughTheHostUnlessAllRanksHaveNccl) {
  using Settings = emulator::NcclSettings;
  for (const Settings settings :
       {Settings{.version = 0}, Settings{.version = 22105}, Settings{.fails_to_start = true},
        Settings{.fails_to_join = true}}) {
    on_two_ranks([&](const Link& link) {
      if (link->rank() == 0) nccl_settings = settings;
      job.expect_fit_on_rank(link, link->rank());
    });
  }
  EXPECT_EQ(nccl_counters.sums, 0);
}

TEST_F(LinkedCards, AFailedSumEndsTheCallOnAllRanksAndTheNextCallLinksAgain) {
  on_two_ranks([&](const Link& link) {
    nccl_settings.failed_sum = link->rank() == 1 ? 3 : 0;
    EXPECT_THROW(job.expect_fit_on_rank(link, link->rank()), DeviceError);
    nccl_settings.failed_sum = 0;
    job.expect_fit_on_rank(link, link->rank());
  });
  EXPECT_EQ(nccl_counters.joins, 2 * 2);
  EXPECT_EQ(nccl_counters.hangs, 0);
}

TEST_F(LinkedCards, ACancelOnOneRankLeavesNoCardWaiting) {
  on_two_ranks([&](const Link& link) {
    SplitJob own;
    int reports = 0;
    own.options.progress = [&](const Progress&) { return link->rank() == 0 || ++reports < 6; };
    EXPECT_THROW(own.expect_fit_on_rank(link, link->rank()), Canceled);
    job.expect_fit_on_rank(link, link->rank());
  });
  EXPECT_EQ(nccl_counters.joins, 2);
  EXPECT_EQ(nccl_counters.hangs, 0);
}

TEST_F(LinkedCards, PassTheRowsOfASilhouetteFromCardToCard) {
  // Float64 rows are rounded for the pass, and the far one is scored again.
  Table table = gaussian(300, 96);
  table.at(250, 0) = 1e30;
  const Labels labels = planted_labels(table.rows, 3);
  const double expected = average(brute_silhouettes(table.view(), labels));
  emulator::reset_counters();
  on_two_ranks([&](const Link& link) {
    const std::int64_t first = 100 * link->rank();
    const std::int64_t rows = 100 + first;
    require_success(cudaSetDevice(link->rank()));
    const double* own = &table.at(first, 0);
    const DeviceArray values(std::vector(own, own + rows * table.cols));
    const DeviceArray own_labels(Labels(&labels[first], &labels[first] + rows));
    const auto score = silhouette(MatrixView(values.data(), rows, table.cols, MemorySpace::device),
                                  MatrixView(own_labels.data(), rows, 1, MemorySpace::device), {},
                                  Device::cuda(link->rank()).with_communicator(link));
    EXPECT_NEAR(score.mean, expected, 1e-6);
  });
  EXPECT_LT(emulator::counters().bytes_to_host, table.values.size() * sizeof(double) / 4);
  EXPECT_EQ(nccl_counters.hangs, 0);
}

}  // namespace
}  // namespace warpmeans::test
