//===- Transfers.h - Vectors to and from the device -------------*- C++ -*-===//

#pragma once

#include "Arrays.h"

#include <vector>

namespace sgpu::gpu {

template <typename T>
Buffer upload(CudaDevice &device, const std::vector<T> &elements) {
  Buffer copy(device, static_cast<int64_t>(elements.size() * sizeof(T)));
  device.copy(copy.get(), elements.data(), copy.size());
  return copy;
}

inline std::vector<int32_t> download(CudaDevice &device, Indices indices,
                                     int64_t count) {
  std::vector<int32_t> copy(count * indices.stride);
  device.copy(copy.data(), indices.words, 4 * count * indices.stride);
  for (int64_t i = 0; i < count; ++i)
    copy[i] = copy[i * indices.stride];
  copy.resize(count);
  return copy;
}

} // namespace sgpu::gpu
