//===- SharesApi.cpp - row_shares, and its values on the CPU --------------===//

#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Formats/Entries.h"
#include "Runtime/Operands/HostProducts.h"
#include "Runtime/Operands/SparseOperand.h"
#include "Shares.h"
#include "sparse-gpu-rt/Entries.h"

using namespace sgpu;

static void writeShares(Device &device, const Flattened &pattern, void *stored,
                        void *viewed) {
  if constexpr (withCuda)
    if (auto *cuda = device.cuda())
      return gpu::writeShares(*cuda, pattern, stored, viewed);
  const SgpuCsr &csr = pattern.csr;
  SgpuIndices offsets = {csr.offsets, csr.indexType, 1, 0};
  SgpuIndices positions = {pattern.positions.get(), pattern.positionType, 1, 0};
  host::forEachEntry(csr, [&](int64_t row, int64_t, int64_t at) {
    int64_t length =
        loadIndex(offsets, 0, row + 1) - loadIndex(offsets, 0, row);
    Number share = {1 / static_cast<double>(length)};
    if (viewed)
      Elements<host::Halves>{viewed, csr.valueType}.store(at, share);
    Elements<host::Halves>{stored, csr.valueType}.store(
        viewed ? loadIndex(positions, 0, at) : at, share);
  });
}

SgpuStatus sgpuSpMatRowShares(SgpuContext *context, SgpuSpMat *a,
                              SgpuType valueType, SgpuSpMat **result) {
  return createHandle(context, result, [&](Device &device) {
    use(device, a, "the matrix").refuseBatch("the matrix");
    if (SgpuFormat format = a->arrays.storage.format; hasBlocks(format))
      refuse("the matrix must be csr, csc or coo, not ", nameOf(format));
    std::unique_ptr<SgpuSpMat> shares = a->makeEmpty(device, valueType);
    require(checkShares(valueType));
    shares->frozen = true;
    SparseOperand sparse(device, *shares, SGPU_NON_TRANSPOSE, "the matrix",
                         SparseOperand::UncheckedRows);
    const Flattened &pattern = sparse.view.pattern;
    if (pattern.csr.nnz == 0 || pattern.csr.rows == 0)
      return shares;
    // This spares the first product a gather.
    void *viewed = nullptr;
    if (pattern.positions.get()) {
      SgpuSpMat::Viewed &kept =
          shares->viewedValues[{&sparse.view, &device, 0, false}];
      kept = {Buffer(device, pattern.csr.nnz, valueType), device.getCapture()};
      viewed = kept.values.get();
    }
    writeShares(device, pattern, shares->arrays.values, viewed);
    return shares;
  });
}
