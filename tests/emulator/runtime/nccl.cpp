// Stands in for NCCL, for ranks that are threads. Like NCCL, it refuses two ranks on one card, and
// a sum is work on the streams that ends on all or on none.
#include "tests/emulator/nccl.hpp"

#include <nccl.h>

#include <algorithm>
#include <barrier>
#include <span>
#include <string>

#include "tests/emulator/runtime/runtime.hpp"

namespace warpmeans::emulator {
namespace {

using Words = std::vector<std::int64_t>;

// One rank's part in a sum.
struct Share {
  std::shared_ptr<Words> words;
  Mark ready;
};

struct Board {
  explicit Board(int size) : barrier(size), cards(size), shares(size) {}

  // Every rank's value.
  template <class T>
  std::vector<T> exchange(std::vector<T>& posts, int rank, T own) {
    posts[rank] = std::move(own);
    barrier.arrive_and_wait();
    std::vector<T> all = posts;
    barrier.arrive_and_wait();
    return all;
  }

  std::barrier<> barrier;
  std::vector<int> cards;
  std::vector<Share> shares;
};

std::shared_ptr<Board> board_of(const ncclUniqueId& id, int size) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<Board>> boards;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Board>& board = boards[id.internal];
  if (!board) board = std::make_shared<Board>(size);
  return board;
}

}  // namespace
}  // namespace warpmeans::emulator

using namespace warpmeans::emulator;

struct ncclComm {
  std::shared_ptr<Board> board;
  int rank;
  int sums = 0;
  std::shared_ptr<std::atomic<bool>> aborted = std::make_shared<std::atomic<bool>>(false);
};

ncclResult_t ncclGetVersion(int* version) {
  *version = nccl_settings.version;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "the emulator refused"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  if (nccl_settings.fails_to_start) return ncclSystemError;
  static std::atomic<int> made = 0;
  *id = {};
  std::to_string(++made).copy(id->internal, sizeof id->internal);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int size, ncclUniqueId id, int rank) {
  ++nccl_counters.joins;
  const std::shared_ptr<Board> board = board_of(id, size);
  std::vector<int> cards = board->exchange(board->cards, rank, current_device);
  std::ranges::sort(cards);
  if (std::ranges::adjacent_find(cards) != cards.end())
    ptx::fault("two ranks joined with one card");
  if (nccl_settings.fails_to_join) return ncclSystemError;
  *comm = new ncclComm{board, rank};
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  *comm->aborted = true;
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* source, void* target, size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t comm, cudaStream_t handle) {
  if (type != ncclInt64 || operation != ncclSum) return ncclInvalidArgument;
  ++nccl_counters.sums;
  Share own;
  if (++comm->sums != nccl_settings.failed_sum) {
    stream_call(handle, [&](CUstream_st& stream) {
      const auto copy = std::make_shared<Words>(count);
      const auto offer = [=] {
        std::copy_n(on_host(static_cast<const std::int64_t*>(source)), count, copy->begin());
      };
      const cudaError_t error = enqueue(stream, {.work = offer});
      own = {copy, stream.mark()};
      return error;
    });
  }
  const std::vector<Share> shares = comm->board->exchange(comm->board->shares, comm->rank, own);
  if (!own.words) return ncclSystemError;

  Operation add{.work = [=, aborted = comm->aborted] {
    const std::span words(on_host(static_cast<std::int64_t*>(target)), count);
    std::ranges::fill(words, 0);
    for (const Share& share : shares) {
      if (share.words && share.words->size() == count) {
        std::ranges::transform(words, *share.words, words.begin(), std::plus{});
      } else if (!*aborted) {
        ++nccl_counters.hangs;
      }
    }
  }};
  for (const Share& share : shares) add.after.push_back(share.ready);
  const cudaError_t error =
      stream_call(handle, [&](CUstream_st& stream) { return enqueue(stream, add); });
  return error == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}
