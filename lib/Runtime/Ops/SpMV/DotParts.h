//===- DotParts.h - The dot product of an spmv_dot --------------*- C++ -*-===//

#pragma once

#include "Runtime/Ops/Csr/ProductCall.h"

namespace sgpu::gpu {

/// Computes it from a finished y.
void computeDot(CudaDevice &device, const DotRequest &dot);

/// The plan around a kernel that gives one part for each of its blocks.
std::unique_ptr<Plan<ProductCall>>
addDot(CudaDevice &device, std::unique_ptr<Plan<ProductCall>> kernel,
       int32_t blocks);

} // namespace sgpu::gpu
