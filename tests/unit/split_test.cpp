// Streaming under a memory limit, and ranks that fail or disagree. tests/contract holds the results
// of both to the reference.
#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

#include "runtime/host_memory.hpp"
#include "tests/support/counting_allocator.hpp"
#include "tests/support/matrix.hpp"
#include "tests/support/thread_ranks.hpp"

namespace warpmeans::test {
namespace {

struct CountedSource : RowSource<double> {
  explicit CountedSource(const Table& table) : RowSource{table.rows, table.cols, {}} {
    read = [this, &table](std::int64_t first, std::int64_t count, double* target) {
      std::copy_n(&table.at(first, 0), count * cols, target);
      rows_read += count;
    };
  }

  std::int64_t rows_read = 0;
};

TEST(Streaming, ReadsASourceOnceIfItFits) {
  const Table table = gaussian(500, 3);
  CountedSource source(table);
  EXPECT_EQ(fit(source, {.k = 4}).inertia, fit(table.view(), {.k = 4}).inertia);
  EXPECT_EQ(source.rows_read, table.rows);
}

TEST(Streaming, StaysWithinALimitFarBelowTheInput) {
  const Table table = blobs(gaussian(5, 8), 60'000, 0.2);
  const CountedSource source(table);
  const SweepOptions options{.k_max = 5, .strength = false};
  const auto expected = sweep(table.view(), options);

  SweepOptions limited = options;
  limited.memory_limit = table.values.size() * sizeof(double) / 3;
  const auto allocator = std::make_shared<CountingAllocator>();
  const auto curve = sweep(source, limited, Device::cpu().with_allocator(allocator));
  EXPECT_LE(allocator->peak_bytes, limited.memory_limit + sizeof(double) * 15 * 8);
  for (const auto& model : expected) {
    EXPECT_EQ(curve.at(model.k).centers.to_host(), model.centers.to_host());
  }
  EXPECT_NEAR(curve.at(5).silhouette, expected.at(5).silhouette, 1e-6);
}

TEST(Streaming, NeedsNoRoomForEachRowOfAMatrix) {
  const Table table = blobs(gaussian(3, 1), 400'000, 0.1);
  FitOptions options{.k = 3, .init = Init::random_rows, .max_iter = 3, .refine = false};
  const auto expected = fit(table.view(), options);
  options.memory_limit = table.rows;
  EXPECT_EQ(fit(table.view(), options).labels.to_host(), expected.labels.to_host());
}

TEST(Streaming, MakesRoomForManyCenters) {
  const Table table = gaussian(8000, 64);
  const CountedSource source(table);
  FitOptions options{.k = 400, .init = Init::random_rows, .max_iter = 1};
  const double expected = fit(table.view(), options).inertia;
  // The rows alone would fit.
  options.memory_limit = table.values.size() * sizeof(double) * 11 / 8;
  EXPECT_EQ(fit(source, options, Device::cpu(1)).inertia, expected);
}

TEST(Streaming, RefusesATinyLimitBeforeReadingRowByRow) {
  const Table table = gaussian(500, 3);
  CountedSource source(table);
  EXPECT_THROW(fit(source, {.k = 4, .memory_limit = 512}), OutOfMemory);
  EXPECT_EQ(source.rows_read, 0);
}

TEST(Streaming, RefusesAResultLargerThanTheMachineAtOnce) {
  const Table centers = gaussian(100'000, 1);
  const RowSource<double> source{2'000'000'000, 1, [](auto... /*rows*/) { FAIL(); }};
  try {
    transform(source, centers.view(), {}, Device::cpu());
    FAIL() << "nothing was thrown";
  } catch (const OutOfMemory& error) {
    EXPECT_EQ(error.bytes(), source.rows * centers.rows * sizeof(double));
  }
}

TEST(Streaming, NamesTheFirstFaultOfAllChunks) {
  Table table = gaussian(100, 2);
  table.at(10, 0) = table.at(10, 1) = 0;
  table.at(73, 1) = table.at(95, 0) = std::nan("");
  CountedSource source(table);
  source.chunk_rows = 20;
  try {
    fit(source, {.k = 2, .metric = Metric::cosine});
    FAIL() << "nothing was thrown";
  } catch (const InvalidData& error) {
    EXPECT_EQ(std::pair(error.row(), error.column()), std::pair(73L, 1L));
  }
}

TEST(Streaming, RefusesASourceWhoseValuesOutgrowTheSums) {
  double value = 1;
  const RowSource<double> source{
      100, 1,
      [&](auto /*first*/, auto count, double* target) { std::fill_n(target, count, value); }, 50};
  const auto grow = [&](const Progress& progress) {
    if (progress.stage == Stage::iterating) value = 1e100;
    return true;
  };
  EXPECT_THROW(fit(source, {.k = 1, .progress = grow}), InvalidData);
}

TEST(Streaming, RefusesASourceThatChangesUnderTheLabelsItKeeps) {
  Table table = gaussian(4000, 3);
  CountedSource source(table);
  source.chunk_rows = 1001;
  // The change is within the range of the sums, and each place is in another part of a checksum.
  for (const std::size_t place : {0, 5, 3002, 11'999}) {
    const auto change = [&](const Progress& progress) {
      if (progress.iteration == 2) table.values[place] *= -1;
      return true;
    };
    EXPECT_THROW(fit(source, {.k = 9, .progress = change}), InvalidData) << place;
  }
}

TEST(Streaming, GivesUpItsCopiesWhenSeedingNeedsTheMemory) {
  const Table table = gaussian(8000, 50);
  const CountedSource source(table);
  FitOptions options{.k = 5, .max_iter = 2, .refine = false};
  const double expected = fit(table.view(), options).inertia;
  for (options.memory_limit = 2'600'000; options.memory_limit < 3'300'000;
       options.memory_limit += 100'000) {
    EXPECT_EQ(fit(source, options, Device::cpu(1)).inertia, expected) << options.memory_limit;
  }
}

/// Three ranks with 100 rows each.
class OnRanks : public testing::Test {
 protected:
  using Body = std::function<void(int rank, MatrixView<double> rows, const Device&)>;

  /// Each rank's message, which must be that of an E.
  template <class E>
  std::vector<std::string> messages(const Body& body) const {
    std::vector<std::string> result;
    for (const std::exception_ptr& error : run(body)) {
      try {
        if (error) std::rethrow_exception(error);
        result.emplace_back();
      } catch (const E& caught) {
        result.emplace_back(caught.what());
      }
    }
    return result;
  }

  [[nodiscard]] std::vector<std::exception_ptr> run(const Body& body) const {
    return run_ranks(3, [&](const std::shared_ptr<Communicator>& link) {
      const MatrixView<double> rows(&table.at(100L * link->rank(), 0), 100, 2);
      body(link->rank(), rows, Device::cpu(1).with_communicator(link));
    });
  }

  Table table = gaussian(300, 2);
};

TEST_F(OnRanks, AFaultIsNamedByItsRowAmongAll) {
  table.at(250, 1) = std::nan("");
  const auto said = messages<InvalidData>(
      [](int /*rank*/, auto rows, const Device& device) { fit(rows, {.k = 2}, device); });
  EXPECT_EQ(said, std::vector<std::string>(3, "row 250, column 1 of points is NaN"));
}

TEST_F(OnRanks, ABadArgumentOnOneEndsAll) {
  const auto said = messages<InvalidArgument>([](int rank, auto rows, const Device& device) {
    fit(rows, {.k = rank == 1 ? 0 : 2}, device);
  });
  EXPECT_EQ(said[0], "on rank 1: " + said[1]);
  EXPECT_EQ(said[2], said[0]);
}

TEST_F(OnRanks, OptionsMustAgree) {
  const auto said = messages<InvalidArgument>([](int rank, auto rows, const Device& device) {
    sweep(rows, {.seed = rank == 2 ? 1U : 0U}, device);
  });
  EXPECT_EQ(said, std::vector<std::string>(
                      3, "seed must be the same on every rank, but ranks 0 and 2 differ"));
}

TEST_F(OnRanks, DifferentCallsDoNotHang) {
  const auto said = messages<RankError>([](int rank, auto rows, const Device& device) {
    rank == 0 ? static_cast<void>(fit(rows, {.k = 2}, device))
              : static_cast<void>(kmeans_plusplus(rows, {.k = 2}, device));
  });
  for (const std::string& message : said) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "out of step", message);
  }
}

TEST_F(OnRanks, AnExceptionOfTheCallersReachesTheOthersAsText) {
  const auto said = messages<std::exception>([](int rank, auto rows, const Device& device) {
    const auto progress = [&](const Progress& now) {
      if (rank == 2 && now.iteration == 2) throw std::logic_error("unplugged");
      return true;
    };
    fit(rows, {.k = 5, .progress = progress}, device);
  });
  EXPECT_EQ(said, (std::vector<std::string>{"on rank 2: unplugged", "on rank 2: unplugged",
                                            "unplugged"}));
}

TEST_F(OnRanks, ACancelAtAnyReportEndsAllAndTheNextCallWorks) {
  const SweepOptions options{.k_max = 4, .max_iter = 3, .strength = false};
  const double expected = sweep(table.view(), options).at(4).inertia;
  const auto said = messages<std::exception>([&](int rank, auto rows, const Device& device) {
    for (int allowed = 0;; ++allowed) {
      SweepOptions canceled = options;
      canceled.progress = [&, seen = 0](const Progress&) mutable {
        return rank != 1 || seen++ < allowed;
      };
      try {
        EXPECT_EQ(sweep(rows, canceled, device).at(4).inertia, expected);
        throw std::runtime_error(std::to_string(allowed));
      } catch (const Canceled&) {  // NOLINT(bugprone-empty-catch): so it is tried again
      }
    }
  });
  EXPECT_GT(std::stoi(said[0]), 5);
  EXPECT_EQ(said, std::vector(3, said[0]));
}

TEST_F(OnRanks, EachFailedAllocationOnOneEndsAll) {
  const auto said = messages<std::exception>([&](int rank, auto rows, const Device& device) {
    for (int refused = 1;; ++refused) {
      const auto allocator = std::make_shared<CountingAllocator>();
      allocator->refused_request = rank == 2 ? refused : 0;
      try {
        fit(rows, {.k = 3, .max_iter = 2}, device.with_allocator(allocator));
        throw std::runtime_error(std::to_string(refused));
      } catch (const OutOfMemory& error) {
        EXPECT_GT(error.bytes(), 0U);
        EXPECT_EQ(allocator->live_bytes, 0U);
      }
    }
  });
  EXPECT_GT(std::stoi(said[0]), 10);
  EXPECT_EQ(said, std::vector(3, said[0]));
}

/// A made-up /proc and /sys.
class Room : public testing::Test {
 protected:
  void SetUp() override { write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:  8000 kB\n"); }
  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }

  std::filesystem::path root = testing::TempDir() + "warpmeans-room-" + std::to_string(getpid());
};

TEST_F(Room, IsFreeMemoryWithoutALimit) {
  write("proc/self/cgroup", "0::/job\n");
  write("sys/fs/cgroup/job/memory.max", "max\n");
  EXPECT_EQ(core::available_host_memory(root), 8000U * 1024);
}

TEST_F(Room, IsNotTakenByStacksThatAreOnlyReserved) {
  EXPECT_EQ(core::available_host_memory(root, 1 << 30), 8000U * 1024);
}

TEST_F(Room, IsWhatTheTightestAncestorLeavesWithItsCachedFiles) {
  write("proc/self/cgroup", "0::/user/job\n");
  write("sys/fs/cgroup/user/job/memory.max", "900000\n");
  write("sys/fs/cgroup/user/memory.max", "1000000\n");
  write("sys/fs/cgroup/user/memory.current", "700000\n");
  write("sys/fs/cgroup/user/memory.stat",
        "anon 400000\ninactive_file 200000\nactive_file 60000\nslab_reclaimable 40000\n");
  EXPECT_EQ(core::available_host_memory(root), 600'000U);
}

TEST_F(Room, IsTheContainersUnderVersionOne) {
  write("proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/abc\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "500000\n");
  write("sys/fs/cgroup/memory/memory.usage_in_bytes", "100000\n");
  EXPECT_EQ(core::available_host_memory(root), 400'000U);
}

}  // namespace
}  // namespace warpmeans::test
