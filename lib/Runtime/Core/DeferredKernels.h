//===- DeferredKernels.h - Kernels compiled on first use --------*- C++ -*-===//

#pragma once

#include "sparse-gpu-rt/Core.h"

#include <string>

namespace sgpu {

/// The PTX of a kernel whose image is still IR; or nothing, for any other.
std::string compileDeferred(const SgpuKernel &kernel);

} // namespace sgpu
