#include "backends/cuda/platform/nccl.hpp"

#include <dlfcn.h>
#include <nccl.h>
#include <unistd.h>

#include <bit>
#include <string>

#include "warpmeans/error.hpp"

namespace warpmeans::cuda::nccl {
namespace {

/// The library stays loaded, as it must for as long as CUDA runs. If the program has one already,
/// as with PyTorch, this is that one.
struct Functions {
  void* library =
      dlopen(("libnccl.so." + std::to_string(NCCL_MAJOR)).c_str(), RTLD_NOW | RTLD_LOCAL);

  template <class Function>
  Function* find(const char* name) const {
    return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
  }

  decltype(&ncclGetVersion) get_version = find<decltype(ncclGetVersion)>("ncclGetVersion");
  decltype(&ncclGetUniqueId) get_id = find<decltype(ncclGetUniqueId)>("ncclGetUniqueId");
  decltype(&ncclCommInitRank) init = find<decltype(ncclCommInitRank)>("ncclCommInitRank");
  decltype(&ncclCommAbort) abort = find<decltype(ncclCommAbort)>("ncclCommAbort");
  decltype(&ncclAllReduce) all_reduce = find<decltype(ncclAllReduce)>("ncclAllReduce");
  decltype(&ncclGetErrorString) describe = find<decltype(ncclGetErrorString)>("ncclGetErrorString");

  [[nodiscard]] bool complete() const {
    return get_version && get_id && init && abort && all_reduce && describe;
  }

  void check(ncclResult_t result, const char* action) const {
    if (result == ncclSuccess) return;
    throw DeviceError(std::string("NCCL failed ") + action + ": " + describe(result));
  }
};

class LoadedClique final : public Clique {
 public:
  LoadedClique(const Id& id, int rank, int size) {
    functions_.check(functions_.init(&handle_, size, std::bit_cast<ncclUniqueId>(id), rank),
                     "to link the cards");
  }
  LoadedClique(const LoadedClique&) = delete;
  LoadedClique& operator=(const LoadedClique&) = delete;

  /// ncclCommDestroy would wait for queued sums, which never end if a rank has missed one.
  /// A forked child has none of NCCL's threads to stop.
  ~LoadedClique() override {
    if (getpid() == process_) functions_.abort(handle_);
  }

  void sum(std::span<std::int64_t> words, cudaStream_t stream) override {
    functions_.check(functions_.all_reduce(words.data(), words.data(), words.size(), ncclInt64,
                                           ncclSum, handle_, stream),
                     "to add up the ranks' sums");
  }

 private:
  Functions functions_;
  ncclComm_t handle_ = nullptr;
  pid_t process_ = getpid();
};

}  // namespace

int version() {
  const Functions functions;
  int code = 0;
  return functions.complete() && functions.get_version(&code) == ncclSuccess ? code : 0;
}

Id make_id() {
  const Functions functions;
  ncclUniqueId id{};
  functions.check(functions.get_id(&id), "to start");
  return std::bit_cast<Id>(id);
}

std::unique_ptr<Clique> join(const Id& id, int rank, int size) {
  return std::make_unique<LoadedClique>(id, rank, size);
}

}  // namespace warpmeans::cuda::nccl
