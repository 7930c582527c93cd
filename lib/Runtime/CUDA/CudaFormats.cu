//===- CudaFormats.cu - The format algorithms on a GPU --------------------===//

#include "Arrays.h"
#include "Marks.cuh"
#include "Runtime/Operands/Formats/Algorithms.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace sgpu::gpu {

namespace {
struct CudaTarget {
  using F16 = __half;
  using BF16 = __nv_bfloat16;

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

class CudaFormats final : public FormatsOn<CudaTarget> {
public:
  explicit CudaFormats(CudaDevice &device)
      : FormatsOn({device}), device(device) {}

  std::shared_ptr<Inspection> startInspection(const SgpuCsr &csr,
                                              const void *offsets,
                                              const void *columns) override {
    return gpu::startInspection(device, csr, offsets, columns);
  }
  Flattened flatten(const SgpuSparse &matrix, bool transposed) override {
    // One sort of the indices as they are then does.
    if (canBorrow(matrix) && transposed == (matrix.storage.format == SGPU_CSR))
      return transposePattern(device, borrowCsr(matrix));
    return FormatsOn::flatten(matrix, transposed);
  }
  std::optional<OwnedSparse> filter(const SgpuSparse &matrix,
                                    const int8_t *flags) override {
    if (matrix.nnz > 0 && matrix.indexBase == 0 && hasPlainIndices(matrix))
      return filterPlain(device, matrix, flags);
    return FormatsOn::filter(matrix, flags);
  }
  void gather(const Flattened &pattern, void *to, const void *from,
              bool conjugates) override {
    if (conjugates)
      return FormatsOn::gather(pattern, to, from, conjugates);
    gatherValues(device, pattern, to, from);
  }

private:
  CudaDevice &device;
};
} // namespace

std::unique_ptr<Formats> makeFormats(CudaDevice &device) {
  return std::make_unique<CudaFormats>(device);
}

} // namespace sgpu::gpu
