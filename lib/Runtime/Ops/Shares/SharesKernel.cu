//===- SharesKernel.cu - The values of row_shares on a GPU ----------------===//

#include "Runtime/CUDA/Arrays.h"
#include "Runtime/CUDA/Marks.cuh"
#include "Runtime/CUDA/Sums.cuh"
#include "Shares.h"

using namespace sgpu;
using namespace sgpu::gpu;

template <typename Index>
static void writeAs(CudaDevice &device, const Flattened &pattern,
                    Elements<Halves> stored, Elements<Halves> viewed) {
  const SgpuCsr &csr = pattern.csr;
  const auto *offsets = static_cast<const Index *>(csr.offsets);
  Words positions(pattern.positions.get(), pattern.positionType);
  forEachEntry(device, Runs<Index>{offsets, csr.rows, csr.nnz},
               [=] __device__(int64_t at, int64_t row) {
                 Number share = {1 / double(offsets[row + 1] - offsets[row])};
                 if (viewed.data)
                   viewed.store(at, share);
                 stored.store(viewed.data ? positions[at] : at, share);
               });
}

void gpu::writeShares(CudaDevice &device, const Flattened &pattern,
                      void *stored, void *viewed) {
  SgpuType type = pattern.csr.valueType;
  withIndexType(pattern.csr.indexType, [&](auto index) {
    writeAs<decltype(index)>(device, pattern, {stored, type}, {viewed, type});
  });
}
