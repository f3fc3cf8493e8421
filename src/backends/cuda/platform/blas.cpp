#include "backends/cuda/platform/blas.hpp"

#include <cublas_v2.h>
#include <dlfcn.h>

#include <algorithm>
#include <string>

#include "warpmeans/error.hpp"

namespace warpmeans::cuda {
namespace {

/// cuBLAS asks for this much on Hopper and later, and makes do with less.
constexpr std::size_t ample_workspace = std::size_t{32} << 20;

void* loaded(void* address) {
  if (address != nullptr) return address;
  throw DeviceError(std::string("fitting PCA on a GPU needs cuBLAS: ") + dlerror());
}

/// The library stays loaded, as it must for as long as CUDA runs.
struct Functions {
  void* library = loaded(
      dlopen(("libcublas.so." + std::to_string(CUBLAS_VER_MAJOR)).c_str(), RTLD_NOW | RTLD_LOCAL));

  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(loaded(dlsym(library, name)));
  }

  decltype(&cublasCreate_v2) create = find<decltype(cublasCreate_v2)>("cublasCreate_v2");
  decltype(&cublasDestroy_v2) destroy = find<decltype(cublasDestroy_v2)>("cublasDestroy_v2");
  decltype(&cublasSetStream_v2) set_stream =
      find<decltype(cublasSetStream_v2)>("cublasSetStream_v2");
  decltype(&cublasSetWorkspace_v2) set_workspace =
      find<decltype(cublasSetWorkspace_v2)>("cublasSetWorkspace_v2");
  decltype(&cublasDgemm_v2) dgemm = find<decltype(cublasDgemm_v2)>("cublasDgemm_v2");
  decltype(&cublasGetStatusString) describe =
      find<decltype(cublasGetStatusString)>("cublasGetStatusString");
};

}  // namespace

struct Blas::State {
  Functions functions;
  Buffer<std::byte> workspace;
  std::unique_ptr<cublasContext, decltype(functions.destroy)> handle{nullptr, functions.destroy};

  void check(cublasStatus_t status, const char* action) const {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    throw DeviceError(std::string("cuBLAS failed ") + action + ": " + functions.describe(status));
  }
};

Blas::Blas(const Context& context) : state_(std::make_unique<State>()) {
  State& state = *state_;
  cublasHandle_t handle = nullptr;
  state.check(state.functions.create(&handle), "to start");
  state.handle.reset(handle);
  // Setting the stream resets the workspace, so it comes first.
  state.check(state.functions.set_stream(handle, context.stream), "to take the stream");
  state.workspace =
      context.memory.take<std::byte>(std::min(ample_workspace, context.memory.available() / 4));
  state.check(state.functions.set_workspace(handle, state.workspace.data(), state.workspace.size()),
              "to take its workspace");
}

Blas::~Blas() = default;

void Blas::add_outer_products(const double* rows, int count, int cols, double* sums) {
  // cuBLAS is column-major, so it sees the transpose of `rows`.
  const double one = 1;
  state_->check(state_->functions.dgemm(state_->handle.get(), CUBLAS_OP_N, CUBLAS_OP_T, cols, cols,
                                        count, &one, rows, cols, rows, cols, &one, sums, cols),
                "to multiply");
}

}  // namespace warpmeans::cuda
