//===- AttentionPatterns.cpp - Softmax and attention as calls -------------===//

#include "RuntimePattern.h"

#include "sparse-gpu-rt/Attention.h"
#include "sparse-gpu-rt/detail/Folds.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static LogicalResult lowerAttention(AttentionOp op, Lowering &l) {
  FailureOr<Value> strategy = l.getStrategy();
  if (failed(strategy))
    return failure();
  return l.replaceWithCall(SGPU_FUNCTION(sgpuAttention),
                           {*strategy, l.spill(op.getScale()), op.getPattern(),
                            op.getQueries(), op.getKeys(), op.getValues(),
                            op.getOut()});
}

static LogicalResult lowerFold(FoldRowsOp op, Lowering &l) {
  FailureOr<Value> strategy = l.getStrategy();
  if (failed(strategy))
    return failure();
  Value aligned =
      l.create<LLVM::ZExtOp>(l.rewriter.getI32Type(), l.lower(op.getAligned()));
  return l.replaceWithCall(SGPU_FUNCTION(sgpuFoldRows),
                           {l.addWords(*strategy, op.getWords()),
                            op.getPattern(), l.i32(op.getMode()), op.getHeads(),
                            aligned});
}

void sparse_gpu::addAttentionPatterns(RuntimePatterns &patterns) {
  patterns.addCall<RowSoftmaxOp>(SGPU_FUNCTION(sgpuRowSoftmax));
  patterns.add(lowerAttention, lowerFold);
}
