// Stands in for cuBLAS: the one product that the library asks of it, as work on a stream.
#include <cublas_v2.h>

#include <cstdint>

#include "tests/emulator/runtime/runtime.hpp"

using namespace warpmeans::emulator;

struct cublasContext {
  cudaStream_t stream = nullptr;
};

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t /*handle*/, void* workspace, size_t /*bytes*/) {
  const bool aligned = reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0;
  return aligned ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "the emulator refused"; }

cublasStatus_t cublasDgemm_v2(cublasHandle_t handle, cublasOperation_t a_form,
                              cublasOperation_t b_form, int m, int n, int k, const double* alpha,
                              const double* a, int lda, const double* b, int ldb,
                              const double* beta, double* c, int ldc) {
  if (a_form != CUBLAS_OP_N || b_form != CUBLAS_OP_T) return CUBLAS_STATUS_NOT_SUPPORTED;
  const auto multiply = [=, alpha = *alpha, beta = *beta] {
    for (std::int64_t j = 0; j < n; ++j) {
      for (std::int64_t i = 0; i < m; ++i) {
        const double* left = on_host(a) + i;
        const double* right = on_host(b) + j;
        double sum = 0;
        for (std::int64_t t = 0; t < k; ++t) sum += left[t * lda] * right[t * ldb];
        double& result = on_host(c)[i + j * ldc];
        result = alpha * sum + beta * result;
      }
    }
  };
  const auto holds = [](const double* matrix, int rows, std::int64_t cols, int stride) {
    return stride >= rows && find_allocation(matrix) != nullptr &&
           is_in_bounds(matrix, ((cols - 1) * stride + rows) * sizeof(double));
  };
  const cudaError_t error = stream_call(handle->stream, [&](CUstream_st& stream) {
    const bool valid = holds(a, m, k, lda) && holds(b, n, k, ldb) && holds(c, m, n, ldc);
    return valid ? enqueue(stream, {.work = multiply}) : cudaErrorInvalidValue;
  });
  return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}
