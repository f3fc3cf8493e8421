// Wrappers of the PTX instructions that the kernels use, and dynamic shared memory.
#pragma once

#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdint>

#include "kernels/cuda/instruction_errors.hpp"

namespace warpmeans::cuda {

// sm_75 must compile every kernel, but the host never launches these instructions there.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define WARPMEANS_SM80_ASM(...) asm volatile(__VA_ARGS__)
#else
#define WARPMEANS_SM80_ASM(...) __trap()
#endif

// The block's dynamic shared memory, aligned to 128 bytes.
template <class T = unsigned char>
__device__ __forceinline__ T* dynamic_shared() {
  extern __shared__ __align__(128) unsigned char dynamic_shared_bytes[];
  return reinterpret_cast<T*>(dynamic_shared_bytes);
}

__device__ __forceinline__ unsigned shared_address(const void* shared) {
  return static_cast<unsigned>(__cvta_generic_to_shared(shared));
}

// Starts to copy `source_bytes` (0 to 16) from global memory, and fills the rest of the 16 bytes at
// `shared` with zeros. Both addresses are multiples of 16. Needs sm_80.
__device__ __forceinline__ void cp_async_16(void* shared, const void* global,
                                            int source_bytes = 16) {
  WARPMEANS_SM80_ASM(
      "cp.async.cg.shared.global [%0], [%1], 16, %2;" : : "r"(shared_address(shared)),
      "l"(__cvta_generic_to_global(global)), "r"(source_bytes) : "memory");
}

// Closes a group of this thread's copies. Needs sm_80.
__device__ __forceinline__ void cp_async_commit() {
  WARPMEANS_SM80_ASM("cp.async.commit_group;" : : : "memory");
}

// Waits for all but the newest `Pending` groups of this thread. Other threads see the data only
// after a barrier. Needs sm_80.
template <int Pending>
__device__ __forceinline__ void cp_async_wait() {
  WARPMEANS_SM80_ASM("cp.async.wait_group %0;" : : "n"(Pending) : "memory");
}

// Loads four 8x8 matrices of 16-bit values for the whole warp. Lane 8 * m + r passes the address, a
// multiple of 16, of row r of matrix m. fragment[m] receives two values of matrix m: those at
// columns 2 * (lane % 4) and the next, in row lane / 4.
__device__ __forceinline__ void ldmatrix_x4(std::uint32_t (&fragment)[4], const void* shared_row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(fragment[0]), "=r"(fragment[1]), "=r"(fragment[2]), "=r"(fragment[3])
               : "r"(shared_address(shared_row))
               : "memory");
}

// C (16x8, float) += A (16x16, half) * B (16x8, half), by the whole warp. Needs sm_80.
// With g = lane / 4 and t = 2 * (lane % 4), a lane holds
//   a[0] = A[g][t, t+1]      a[1] = A[g+8][t, t+1]
//   a[2] = A[g][t+8, t+9]    a[3] = A[g+8][t+8, t+9]
//   b0 = B[t, t+1][g]        b1 = B[t+8, t+9][g]
//   c[0, 1] = C[g][t, t+1]   c[2, 3] = C[g+8][t, t+1]
__device__ __forceinline__ void mma_m16n8k16(float (&c)[4], const std::uint32_t (&a)[4],
                                             std::uint32_t b0, std::uint32_t b1) {
  WARPMEANS_SM80_ASM(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" : "+f"(c[0]),
      "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0),
      "r"(b1));
}

__device__ __forceinline__ float sqrt_approx(float x) {
  float root;
  asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(x));
  return root;
}

#undef WARPMEANS_SM80_ASM

}  // namespace warpmeans::cuda
