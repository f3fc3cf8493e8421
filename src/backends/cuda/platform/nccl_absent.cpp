// Takes the place of nccl.cpp in a build without NCCL's header.
#include "backends/cuda/platform/nccl.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans::cuda::nccl {
namespace {

[[noreturn]] void refuse() { throw DeviceError("this build of warpmeans has no NCCL support"); }

}  // namespace

int version() { return 0; }

Id make_id() { refuse(); }

std::unique_ptr<Clique> join(const Id& /*id*/, int /*rank*/, int /*size*/) { refuse(); }

}  // namespace warpmeans::cuda::nccl
