// Takes the place of the CUDA backend in a build without nvcc.
#include "backends/backend.hpp"
#include "warpmeans/error.hpp"
#include "warpmeans/machine.hpp"

namespace warpmeans {
namespace {

constexpr const char* reason = "this build of warpmeans has no CUDA support";

[[noreturn]] void refuse() { throw DeviceError(std::string("cannot use GPU memory: ") + reason); }

}  // namespace

bool has_cuda_backend() { return false; }

std::vector<CardInfo> list_cards() { return {}; }

std::optional<std::string> why_no_gpu(int /*ordinal*/) { return reason; }

std::unique_ptr<core::Backend> core::make_cuda_backend(const Task& /*task*/) { refuse(); }

std::size_t core::free_card_bytes(const AnyMatrix& /*points*/, const Device& /*device*/) {
  refuse();
}

void core::copy_from_device(void* /*target*/, const void* /*source*/, std::size_t /*bytes*/) {
  refuse();
}

}  // namespace warpmeans
