// Error bounds of the inexact instructions in ptx.cuh, on which the screens' bounds rest.
#pragma once

namespace warpmeans::cuda {

// One mma_m16n8k16 returns c + sum(a_i * b_i) to within
//
//   kMmaRelativeError * (|c| + sum(|a_i| * |b_i|)),
//
// where a subnormal a_i or b_i counts as 2^-14, the exponent by which it may be aligned.
//
// PTX leaves the rounding unspecified; Khattak and Mikaitis measured it ("Accurate Models of NVIDIA
// Tensor Cores", arXiv:2512.07004). Products are exact. A group of them and the accumulator are
// aligned to the largest exponent, truncated and added, and the sum is truncated to float. Ampere
// and Ada take two groups of 8 and keep 24 fraction bits, so each group loses under 9 * 2^-24 in
// alignment and 2^-23 in the sum: 22 * 2^-24 in all. Hopper and Blackwell take one group of 16 and
// keep 25 bits, which loses less. The allowance rounds that up to 32 * 2^-24.
inline constexpr float kMmaRelativeError = 0x1p-19f;

// sqrt_approx(x) is within kSqrtRelativeError * sqrt(x) of sqrt(x): twice what PTX promises.
// A subnormal x counts as 0, which makes the root one instruction.
inline constexpr float kSqrtRelativeError = 0x1p-22f;

}  // namespace warpmeans::cuda
