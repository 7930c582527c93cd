//===- EntryPatterns.cpp - The ops that choose entries, as calls ----------===//

#include "RuntimePattern.h"

#include "sparse-gpu-rt/Entries.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static LogicalResult lowerNormalize(NormalizeOp op, Lowering &l) {
  return l.replaceWithCall(SGPU_FUNCTION(sgpuSpMatNormalize),
                           {op.getSource(), l.i32(op.getAsStored())});
}

static LogicalResult lowerEmptyLike(EmptyLikeOp op, Lowering &l) {
  return l.replaceWithCall(
      SGPU_FUNCTION(sgpuSpMatEmptyLike),
      {op.getSource(), l.i32(getOperandInfo(op.getResult()).type)});
}

static LogicalResult lowerFilter(FilterOp op, Lowering &l) {
  MemRefParts flags = l.unpackContiguous(op.getFlags(), "the flags");
  return l.replaceWithCall(SGPU_FUNCTION(sgpuSpMatFilter),
                           {op.getSource(), flags.data, flags.sizes[0]});
}

static LogicalResult lowerGatherRows(GatherRowsOp op, Lowering &l) {
  MemRefParts rows = l.unpackContiguous(op.getRows(), "the rows");
  bool isNarrow = op.getRows().getType().getElementType().isInteger(32);
  return l.produce(SGPU_FUNCTION(sgpuSpMatGatherRows),
                   {op.getSource(), rows.data,
                    l.i32(isNarrow ? SGPU_I32 : SGPU_I64), rows.sizes[0]});
}

void sparse_gpu::addEntryPatterns(RuntimePatterns &patterns) {
  patterns.add(lowerNormalize, lowerEmptyLike, lowerFilter, lowerGatherRows);
}
