#include "backends/cuda/platform/card.hpp"

#include <cstdint>
#include <optional>
#include <string>

#include "backends/cuda/input.hpp"
#include "backends/cuda/platform/context.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans {
namespace cuda {
namespace {

constexpr int oldest_compute_capability = 75;

std::string explain(cudaError_t error) {
  cudaGetLastError();
  switch (error) {
    case cudaErrorInsufficientDriver:
      return "there is no NVIDIA driver, or it is older than CUDA " +
             std::to_string(CUDART_VERSION / 1000);
    case cudaErrorNoDevice: return "the driver finds no GPU";
    case cudaErrorInitializationError:
      return "CUDA cannot start, as in a process that was forked after its parent used CUDA";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
      return "this build has no kernels for it; add its architecture to CMAKE_CUDA_ARCHITECTURES";
    case cudaErrorUnsupportedPtxVersion:
      return "this build has only PTX for it, which is too new for the driver; update the driver, "
             "or add its architecture to CMAKE_CUDA_ARCHITECTURES";
    default: return cudaGetErrorString(error);
  }
}

/// Starts the card's context, so this also fails on a card that another process holds.
cudaError_t try_kernels_on(int ordinal) {
  const BesideCaptures beside_captures;
  int callers = 0;
  if (const cudaError_t error = cudaGetDevice(&callers)) return error;
  cudaError_t error = cudaSetDevice(ordinal);
  if (error == cudaSuccess) error = load_first_kernel();
  if (callers != ordinal && cudaSetDevice(callers) != cudaSuccess) cudaGetLastError();
  return error;
}

cudaPointerAttributes attributes_of(const char* name, const void* data) {
  cudaPointerAttributes attributes{};
  if (const cudaError_t error = cudaPointerGetAttributes(&attributes, data)) {
    throw DeviceError("cannot use GPU memory: " + explain(error));
  }
  if (attributes.type != cudaMemoryTypeDevice && attributes.type != cudaMemoryTypeManaged) {
    throw DeviceError(std::string("the ") + name + " should be on a GPU, but are in host memory");
  }
  return attributes;
}

/// Null if the card has no room.
void* allocated(cudaError_t error, void* data) {
  if (error == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check(error, "to allocate memory");
  return data;
}

class PoolAllocator final : public Allocator {
 public:
  void* allocate(std::size_t bytes, MemorySpace /*space*/, Stream stream) override {
    void* data = nullptr;
    const cudaError_t error = cudaMallocAsync(&data, bytes, stream);
    return allocated(error, data);
  }

  void deallocate(void* data, std::size_t /*bytes*/, MemorySpace /*space*/,
                  Stream stream) noexcept override {
    if (data != nullptr) cudaFreeAsync(data, stream);
  }
};

class KeepingAllocator final : public Allocator {
 public:
  explicit KeepingAllocator(int ordinal) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, ordinal};
    cudaMemPool_t pool = nullptr;
    check(cudaMemPoolCreate(&pool, &properties), "to create a memory pool");
    pool_.reset(pool);
    // By default, each wait for a stream gives the free memory back to the driver.
    std::uint64_t kept = UINT64_MAX;
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept),
          "to set up a memory pool");
  }

  void* allocate(std::size_t bytes, MemorySpace /*space*/, Stream stream) override {
    void* data = nullptr;
    const cudaError_t error = cudaMallocFromPoolAsync(&data, bytes, pool_.get(), stream);
    return allocated(error, data);
  }

  void deallocate(void* data, std::size_t /*bytes*/, MemorySpace /*space*/,
                  Stream stream) noexcept override {
    if (data != nullptr) cudaFreeAsync(data, stream);
  }

 private:
  /// CUDA puts off its end until the last free has run.
  Handle<CUmemPoolHandle_st> pool_{nullptr, cudaMemPoolDestroy};
};

class ResultAllocator final : public Allocator {
 public:
  explicit ResultAllocator(int ordinal) : ordinal_(ordinal) {}

  void* allocate(std::size_t bytes, MemorySpace /*space*/, Stream /*stream*/) override {
    void* data = nullptr;
    const cudaError_t error = cudaMalloc(&data, bytes);
    return allocated(error, data);
  }

  /// cudaFree waits for work that may still read the result. It fails only once the runtime has
  /// gone, at exit or after a fork, and the memory has then gone with it.
  void deallocate(void* data, std::size_t /*bytes*/, MemorySpace /*space*/,
                  Stream /*stream*/) noexcept override {
    int callers = 0;
    if (cudaGetDevice(&callers) != cudaSuccess) return;
    const BesideCaptures beside_captures;
    if (callers != ordinal_) cudaSetDevice(ordinal_);
    cudaFree(data);
    if (callers != ordinal_) cudaSetDevice(callers);
  }

 private:
  int ordinal_;
};

}  // namespace

int choose_card(const AnyMatrix& points, const Device& device) {
  const bool named = device.kind() == Device::Kind::cuda;
  // A rank with no rows has no pointer to go by.
  const bool on_card = points.space == MemorySpace::device && points.rows > 0;
  int ordinal = device.ordinal();
  if (!named && on_card) {
    ordinal = attributes_of("points", points.data).device;
  } else if (!named) {
    check(cudaGetDevice(&ordinal), "to name the current card");
  }
  if (const auto reason = why_no_gpu(ordinal)) {
    throw DeviceError("cannot use GPU " + std::to_string(ordinal) + ": " + *reason);
  }
  if (on_card) check_on_card("points", points.data, ordinal);
  return ordinal;
}

void check_on_card(const char* name, const void* data, int ordinal) {
  const cudaPointerAttributes attributes = attributes_of(name, data);
  if (attributes.type == cudaMemoryTypeManaged || attributes.device == ordinal) return;
  throw DeviceError(std::string("the ") + name + " are on GPU " +
                    std::to_string(attributes.device) + ", but the call runs on GPU " +
                    std::to_string(ordinal));
}

CardScope::CardScope(int ordinal, cudaStream_t stream) : ordinal_(ordinal), stream_(stream) {
  check(cudaGetDevice(&callers_), "to name the current card");
  check(cudaSetDevice(ordinal), "to select the card");
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t error = cudaStreamIsCapturing(stream, &capture);
  if (error == cudaSuccess && capture == cudaStreamCaptureStatusNone) return;
  if (callers_ != ordinal_) cudaSetDevice(callers_);
  check(error, "to use the stream");
  throw DeviceError("the stream is being captured into a graph, but this call must wait for it");
}

CardScope::~CardScope() {
  // A failure here has been reported by the call that met it first.
  if (cudaStreamSynchronize(stream_) != cudaSuccess) cudaGetLastError();
  if (callers_ != ordinal_) cudaSetDevice(callers_);
}

std::shared_ptr<Allocator> pool_allocator() { return std::make_shared<PoolAllocator>(); }

std::shared_ptr<Allocator> keeping_allocator(int ordinal) {
  return std::make_shared<KeepingAllocator>(ordinal);
}

std::shared_ptr<Allocator> result_allocator(int ordinal) {
  return std::make_shared<ResultAllocator>(ordinal);
}

}  // namespace cuda

std::optional<std::string> why_no_gpu(int ordinal) {
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count)) return cuda::explain(error);
  if (ordinal < 0 || ordinal >= count) {
    return "the GPUs are numbered from 0 to " + std::to_string(count - 1);
  }
  // The count may be remembered from before a fork; this question goes to the driver.
  int has_pools = 0;
  if (const cudaError_t error =
          cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, ordinal)) {
    return cuda::explain(error);
  }
  if (cuda::describe_card(ordinal).compute_capability < cuda::oldest_compute_capability) {
    return "its compute capability is below 7.5";
  }
  if (has_pools == 0) return "its driver has no stream-ordered memory pools";
  if (const cudaError_t error = cuda::try_kernels_on(ordinal)) return cuda::explain(error);
  return std::nullopt;
}

void core::copy_from_device(void* target, const void* source, std::size_t bytes) {
  // The calling thread's own stream on the source's card: it is not the default stream, and it
  // starts no context on another card.
  const cuda::CardScope scope(cuda::attributes_of("values", source).device, cudaStreamPerThread);
  cuda::check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, cudaStreamPerThread),
              "to copy memory");
  cuda::check(cudaStreamSynchronize(cudaStreamPerThread), "to copy memory");
}

}  // namespace warpmeans
