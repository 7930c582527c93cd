//===- Verification.h - Checks that several verifiers share -----*- C++ -*-===//

#ifndef SPARSE_GPU_LIB_IR_VERIFICATION_H
#define SPARSE_GPU_LIB_IR_VERIFICATION_H

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "sparse-gpu/IR/SparseGPU.h"

namespace mlir::sparse_gpu {

/// Whether two sizes are both known, and differ.
inline bool differ(int64_t a, int64_t b) {
  return ShapedType::isStatic(a) && ShapedType::isStatic(b) && a != b;
}

/// The value of a size operand, or kDynamic.
inline int64_t getStaticSize(Value size) {
  return getConstantIntValue(size).value_or(ShapedType::kDynamic);
}

/// Checks that a memref of rank 1 may have a stride of 1.
inline LogicalResult verifyContiguous(Operation *op, StringRef name,
                                      MemRefType type) {
  SmallVector<int64_t> strides;
  int64_t offset = 0;
  if (failed(type.getStridesAndOffset(strides, offset)))
    return op->emitOpError() << name << " must have a strided layout";
  if (differ(strides[0], 1))
    return op->emitOpError()
           << name << " must be contiguous, but the stride is " << strides[0];
  return success();
}

/// Checks C = op(A) * op(B), and points to the operand at fault.
inline LogicalResult verifyProduct(Operation *op, sgpu::Product product,
                                   std::array<Value, 3> operands, Mode modeA,
                                   Mode modeB) {
  auto [a, b, c] = operands;
  if (c == a || c == b)
    return op->emitOpError() << "writes its result over an input";
  std::optional<sgpu::Violation> violation =
      sgpu::checkProduct(product, getOperandInfo(a, modeA),
                         getOperandInfo(b, modeB), getOperandInfo(c));
  if (!violation)
    return success();
  InFlightDiagnostic error = op->emitOpError() << violation->message;
  Value culprit = operands[violation->operand];
  if (culprit.getDefiningOp() != op)
    error.attachNote(culprit.getLoc())
        << (product == sgpu::Product::SpMV ? "Axy" : "ABC")[violation->operand]
        << " is defined here";
  return error;
}

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_LIB_IR_VERIFICATION_H
