//===- Scans.cu - Scans and sorts on the GPU ------------------------------===//

#include "Runtime/CUDA/Analysis.cuh"
#include "Scans.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

using namespace sgpu;

void gpu::sumPrefixes(CudaDevice &device, uint64_t *numbers, int64_t count) {
  runCub(device, [&](void *scratch, size_t &bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, numbers, count,
                                         device.stream);
  });
}

void gpu::sortByKey(CudaDevice &device, uint64_t *numbers, const uint64_t *keys,
                    int64_t count, int bits) {
  Array<uint64_t> sortedKeys(device, count), sorted(device, count);
  runCub(device, [&](void *scratch, size_t &bytes) {
    return cub::DeviceRadixSort::SortPairs(
        scratch, bytes, keys, sortedKeys.data(), numbers, sorted.data(), count,
        0, bits, device.stream);
  });
  device.copy(numbers, sorted.data(), sorted.buffer.size());
}
