//===- MaskOps.h - The operands of masked attention -------------*- C++ -*-===//

#ifndef SPARSE_GPU_IR_MASKOPS_H
#define SPARSE_GPU_IR_MASKOPS_H

#include "mlir/IR/Operation.h"
#include "sparse-gpu-rt/detail/rules/MaskRules.h"

namespace mlir::sparse_gpu {

/// Those of masked_attention or of its gradient. What is absent is null.
struct MaskedOperands {
  explicit MaskedOperands(Operation *op);

  /// By sgpu::masks::Role.
  std::array<Value, sgpu::masks::numRoles> arrays;
  Value before, after, scale, dropout;
};

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_IR_MASKOPS_H
