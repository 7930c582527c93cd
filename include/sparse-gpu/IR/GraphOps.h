//===- GraphOps.h - The rules of scored attention and gradients -*- C++ -*-===//
//
// These take scored_attention, scored_attention_grad and extremum_grad.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSE_GPU_IR_GRAPHOPS_H
#define SPARSE_GPU_IR_GRAPHOPS_H

#include "mlir/IR/Operation.h"

namespace mlir::sparse_gpu {

/// The type that the op computes in.
Type getFoldNumber(Operation *op);

/// Checks a region that the compiler is to differentiate, unless it is empty.
LogicalResult verifyFormula(Operation *op, StringRef name, Region &region,
                            ArrayRef<Type> arguments);

/// A memref, or a sparse matrix, whose third size is its number of entries.
struct NamedShape {
  StringRef name;
  Value value;
  /// A letter for each size. Those of one letter are equal, and `1` is 1.
  StringRef sizes;

  std::string describe(size_t dim) const;
};
SmallVector<NamedShape> getNamedShapes(Operation *op);

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_IR_GRAPHOPS_H
