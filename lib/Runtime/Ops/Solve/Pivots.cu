//===- Pivots.cu - Looking for a zero on the diagonal ---------------------===//

#include "Levels.h"
#include "Runtime/CUDA/Parallel.cuh"
#include "Runtime/CUDA/Sums.cuh"
#include "Runtime/Operands/Formats/Entries.h"
#include "SolveCall.h"

int64_t sgpu::gpu::findZeroPivot(CudaDevice &device, const SgpuCsr &csr) {
  device.refuseCapture();
  Buffer found(device, sizeof(int64_t));
  setAllBits(device, found);
  auto *first = found.get<unsigned long long>();
  Words offsets(csr.offsets, csr.indexType),
      columns(csr.columns, csr.indexType);
  Elements<Halves> values = {csr.values, csr.valueType};
  forEach(device, csr.rows, [=] __device__(int64_t row) {
    Number it =
        values.load(lowerBound(columns, offsets[row], offsets[row + 1], row));
    if (it.real == 0 && it.imaginary == 0)
      atomicMin(first, row);
  });
  return device.download(found.get<int64_t>());
}
