//===- Vectors.cpp - Vector ops that LLVM has no form for -----------------===//

#include "Vectors.h"
#include "Analysis/Search.h"

#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

void sparse_gpu::simplifyVectors(Operation *module) {
  SmallVector<Operation *> ops = findOps(module, [](Operation *op) {
    return isa_and_present<vector::VectorDialect>(op->getDialect());
  });
  if (ops.empty())
    return;
  RewritePatternSet patterns(module->getContext());
  vector::populateVectorBitCastLoweringPatterns(patterns);
  vector::populateVectorBroadcastLoweringPatterns(patterns);
  vector::populateVectorContractLoweringPatterns(
      patterns, vector::VectorContractLowering::Dot);
  vector::populateVectorInsertExtractStridedSliceTransforms(patterns);
  vector::populateVectorTransposeLoweringPatterns(
      patterns, vector::VectorTransposeLowering::EltWise);
  vector::populateVectorMaskOpLoweringPatterns(patterns);
  vector::populateVectorShapeCastLoweringPatterns(patterns);
  vector::populateVectorTransferLoweringPatterns(patterns,
                                                 /*maxTransferRank=*/1);
  vector::populateVectorMaskMaterializationPatterns(
      patterns, /*force32BitVectorIndices=*/false);
  (void)applyOpPatternsGreedily(ops, std::move(patterns));
}
