//===- Batches.cpp - Batch levels as dense ones ---------------------------===//
//
// A batch level gives each array one more dimension, and upstream has almost no
// loops for that. A dense level holds the same entries.
//
//===----------------------------------------------------------------------===//

#include "SparseArrays.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
using namespace mlir::sparse_tensor;

static bool hasBatch(Type type) {
  return isEncoded(type) && getSparseTensorEncoding(type).getBatchLvlRank() > 0;
}

static bool showsBatch(Operation *op) {
  return isa<AssembleOp, DisassembleOp, NumberOfEntriesOp, PrintOp,
             ToCoordinatesBufferOp, ToCoordinatesOp, ToPositionsOp, ToValuesOp>(
             op) &&
         (llvm::any_of(op->getOperandTypes(), hasBatch) ||
          llvm::any_of(op->getResultTypes(), hasBatch));
}

void sparse_gpu::flattenBatches(Operation *root) {
  if (findOp(root, showsBatch))
    return;
  AttrTypeReplacer replacer;
  replacer.addReplacement(
      [](SparseTensorEncodingAttr it) -> std::optional<Attribute> {
        SmallVector<LevelType> levels(it.getLvlTypes());
        std::fill_n(levels.begin(), it.getBatchLvlRank(), LevelFormat::Dense);
        return SparseTensorEncodingAttr::get(
            it.getContext(), levels, it.getDimToLvl(), it.getLvlToDim(),
            it.getPosWidth(), it.getCrdWidth(), it.getExplicitVal(),
            it.getImplicitVal(), it.getDimSlices());
      });
  replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}
