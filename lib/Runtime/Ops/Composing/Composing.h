//===- Composing.h - The CUDA side of a program's own kernels ---*- C++ -*-===//

#pragma once

#include "Runtime/Core/Device.h"
#include "sparse-gpu-rt/Composing.h"

namespace sgpu::gpu {

void launchWith(CudaDevice &device, const SgpuKernel &kernel,
                const SgpuLaunchConfig &config, void **parameters);

inline constexpr int64_t tensorMapBytes = 128;

/// Writes the CUtensorMap of a checked array to `memory`, on the device.
void writeTensorMap(CudaDevice &device, const SgpuTiledArray &array,
                    void *memory);

} // namespace sgpu::gpu
