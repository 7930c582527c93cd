//===- CudaTarget.cuh - Parallel algorithms' steps on a GPU -----*- C++ -*-===//

#pragma once

#include "Marks.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace sgpu::gpu {

struct CudaTarget {
  using F16 = __half;
  using BF16 = __nv_bfloat16;

  static __device__ void add(int32_t *total, int32_t more) {
    atomicAdd(total, more);
  }

  template <typename Body>
  void forEach(int64_t count, Body body) const {
    gpu::forEach(device, count, body);
  }

  template <typename Index, typename Body>
  void forEachEntry(const Runs<Index> &runs, Body body) const {
    gpu::forEachEntry(device, runs, body);
  }

  template <typename Index, typename Test>
  Marked mark(const Runs<Index> &runs, Test test) const {
    return gpu::mark(device, runs, test);
  }

  /// Keeps the complement of the least position, so that 0 means none.
  template <typename Test>
  struct Finder {
    __device__ void operator()(int64_t i) const {
      if (test(i))
        atomicMax(found, ~static_cast<unsigned long long>(i));
    }
    Test test;
    unsigned long long *found;
  };

  template <typename Test>
  int64_t findFirst(int64_t count, Test test) const {
    device.refuseCapture();
    Buffer found(device, 1, SGPU_I64);
    device.clear(found.get(), found.size());
    forEach(count, Finder<Test>{test, found.get<unsigned long long>()});
    return ~device.download(found.get<int64_t>());
  }

  void sort(int64_t count, Buffer &keys, Buffer &values, int64_t limit) const {
    device.refuseCapture();
    Buffer otherKeys(device, keys.size()), otherValues(device, values.size());
    cub::DoubleBuffer<uint64_t> keyPair(keys.get<uint64_t>(),
                                        otherKeys.get<uint64_t>());
    cub::DoubleBuffer<uint64_t> valuePair(values.get<uint64_t>(),
                                          otherValues.get<uint64_t>());
    runCub(device, [&](void *scratch, size_t &bytes) {
      return cub::DeviceRadixSort::SortPairs(scratch, bytes, keyPair, valuePair,
                                             count, 0, bitsBelow(limit) + 1,
                                             device.stream);
    });
    if (keyPair.selector != 0)
      std::swap(keys, otherKeys);
    if (valuePair.selector != 0)
      std::swap(values, otherValues);
  }

  int64_t accumulate(int64_t count, int64_t *numbers) const {
    if (count == 0)
      return 0;
    device.refuseCapture();
    runCub(device, [&](void *scratch, size_t &bytes) {
      return cub::DeviceScan::InclusiveSum(scratch, bytes, numbers, count,
                                           device.stream);
    });
    return device.download(numbers + count - 1);
  }

  CudaDevice &device;
};

} // namespace sgpu::gpu
