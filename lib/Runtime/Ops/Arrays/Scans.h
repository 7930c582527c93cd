//===- Scans.h - Scans and sorts on the GPU ---------------------*- C++ -*-===//

#pragma once

#include "Runtime/Core/Device.h"

namespace sgpu::gpu {

void sumPrefixes(CudaDevice &device, uint64_t *numbers, int64_t count);
void sortByKey(CudaDevice &device, uint64_t *numbers, const uint64_t *keys,
               int64_t count, int bits);

} // namespace sgpu::gpu
