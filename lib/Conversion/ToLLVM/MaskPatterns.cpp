//===- MaskPatterns.cpp - Masks and their attention as calls --------------===//

#include "RuntimePattern.h"

#include "sparse-gpu-rt/detail/Masks.h"
#include "sparse-gpu/IR/MaskOps.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

/// The address of an SgpuMaskArray for each value. All but memrefs are absent.
static Value describeArrays(Lowering &l, ArrayRef<Value> arrays) {
  SmallVector<Lowering::Field> fields;
  for (auto [number, array] : llvm::enumerate(arrays)) {
    if (!array || !isa<MemRefType>(array.getType()))
      continue;
    size_t start = number * sizeof(SgpuMaskArray);
    MemRefParts parts = l.unpack(array);
    unsigned bits = getElementTypeOrSelf(array).getIntOrFloatBitWidth();
    fields.push_back({start + offsetof(SgpuMaskArray, data), parts.data});
    fields.push_back({start + offsetof(SgpuMaskArray, elementBytes),
                      l.i64(llvm::divideCeil(bits, 8))});
    for (auto [dim, size, stride] :
         llvm::enumerate(parts.sizes, parts.strides)) {
      size_t own = start + dim * sizeof(int64_t);
      fields.push_back({own + offsetof(SgpuMaskArray, sizes), size});
      fields.push_back({own + offsetof(SgpuMaskArray, strides), stride});
    }
  }
  return l.record(arrays.size() * sizeof(SgpuMaskArray), fields);
}

static LogicalResult lowerMasked(StrategyOpInterface op, Lowering &l) {
  FailureOr<Value> strategy = l.getStrategy();
  if (failed(strategy))
    return failure();
  MaskedOperands given(op);
  return l.replaceWithCall(SGPU_FUNCTION(sgpuMaskedAttention),
                           {*strategy, describeArrays(l, given.arrays),
                            l.spill(given.before), l.spill(given.after),
                            l.spill(given.scale), l.spill(given.dropout)});
}

static LogicalResult lowerTileMask(TileMaskOp op, Lowering &l) {
  Value source = op.getSource();
  return l.replaceWithCall(
      SGPU_FUNCTION(sgpuTileMask),
      {isa<SpMatType>(source.getType()) ? source : l.spill(Value()),
       describeArrays(l, {source, op.getTiles(), op.getBitmaps(),
                          op.getOffsets(), op.getIndices()})});
}

void sparse_gpu::addMaskPatterns(RuntimePatterns &patterns) {
  patterns.addFor<MaskedAttentionOp, MaskedAttentionGradOp>(lowerMasked);
  patterns.add(lowerTileMask);
}
