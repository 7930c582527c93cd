//===- ArrayOps.cpp - Scans and sorts of index arrays ---------------------===//

#include "sparse-gpu/IR/SparseGPU.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static LogicalResult verifyArrays(Operation *op) {
  for (Type type : op->getOperandTypes()) {
    if (auto tensor = dyn_cast<RankedTensorType>(type);
        tensor && tensor.getEncoding())
      return op->emitOpError() << "needs a dense array, not " << type;
    auto memref = dyn_cast<MemRefType>(type);
    if (memref && !(memref.isStrided() &&
                    llvm::is_contained({int64_t(1), ShapedType::kDynamic},
                                       memref.getStridesAndOffset().first[0])))
      return op->emitOpError() << "needs a contiguous array, not " << type;
  }
  return success();
}

template <typename Op>
static LogicalResult verifySort(Op op) {
  int64_t numbers = op.getNumbers().getType().getDimSize(0),
          keys = op.getKeys().getType().getDimSize(0);
  if (failed(verifyCompatibleDims({numbers, keys})))
    return op.emitOpError()
           << "has " << numbers << " numbers but " << keys << " keys";
  return verifyArrays(op);
}

LogicalResult PrefixSumOp::verify() { return verifyArrays(*this); }
LogicalResult PrefixSumInPlaceOp::verify() { return verifyArrays(*this); }
LogicalResult SortByKeyOp::verify() { return verifySort(*this); }
LogicalResult SortByKeyInPlaceOp::verify() { return verifySort(*this); }
