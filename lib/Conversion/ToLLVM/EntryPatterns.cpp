//===- EntryPatterns.cpp - The ops on entries, as runtime calls -----------===//

#include "RuntimePattern.h"

#include "sparse-gpu-rt/Entries.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static LogicalResult lowerNormalize(NormalizeOp op, Lowering &l) {
  return l.replaceWithCall(SGPU_FUNCTION(sgpuSpMatNormalize),
                           {op.getSource(), l.i32(op.getAsStored())});
}

static LogicalResult lowerGetLandmarks(GetLandmarksOp op, Lowering &l) {
  Type address = l.pointerType(), length = l.rewriter.getI64Type();
  SmallVector<Value> got =
      l.call(SGPU_FUNCTION(sgpuSpMatGetLandmarks), {op.getSpmat()},
             {address, length, address, length});
  MemRefType type = op.getWords().getType();
  return l.replace({l.pack(type, {got[0], {got[1]}, {l.i64(1)}}),
                    l.pack(type, {got[2], {got[3]}, {l.i64(1)}})});
}

static LogicalResult lowerSumRows(SumRowsOp op, Lowering &l) {
  return l.replaceWithCall(SGPU_FUNCTION(sgpuSumRows),
                           {op.getSpmat(), l.i32(op.getMode()), op.getSums()});
}

static LogicalResult lowerEmptyLike(EmptyLikeOp op, Lowering &l) {
  return l.replaceWithCall(
      SGPU_FUNCTION(sgpuSpMatEmptyLike),
      {op.getSource(), l.i32(getOperandInfo(op.getResult()).type)});
}

static LogicalResult lowerRowShares(RowSharesOp op, Lowering &l) {
  return l.replaceWithCall(
      SGPU_FUNCTION(sgpuSpMatRowShares),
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
  patterns.add(lowerNormalize, lowerGetLandmarks, lowerSumRows, lowerEmptyLike,
               lowerRowShares, lowerFilter, lowerGatherRows);
}
