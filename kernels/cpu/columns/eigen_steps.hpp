// The eigensolver's HostKernels, vectorized.
#pragma once

#include "kernels/common/host_kernels.hpp"

namespace warpmeans::cpu {

void update_and_multiply(const SymmetricPass& pass, std::int64_t top, double* product);
void rotate_strip(std::span<const Rotation> rotations, double* strip);
void reflect_strip(std::span<const double> v, double* strip);

}  // namespace warpmeans::cpu
