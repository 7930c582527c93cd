//===- PlainDescriptors.h - Descriptors that are just a memref --*- C++ -*-===//

#pragma once

#include "sparse-gpu/Analysis/BufferUses.h"
#include "sparse-gpu/IR/SparseGPU.h"

namespace mlir::sparse_gpu {

/// Whether an op makes a dense descriptor that cannot fail, and that nothing
/// changes or passes on.
inline bool isPlainDescriptor(Operation *op) {
  if (!isa<CreateDnMatOp, CreateDnVecOp>(op) || op->getNumOperands() != 1)
    return false;
  auto memref = cast<MemRefType>(op->getOperand(0).getType());
  return memref.getLayout().isIdentity() &&
         memref.getShape() == getDescriptorShape(op->getResultTypes()[0]) &&
         llvm::all_of(op->getUsers(), [](Operation *user) {
           return user->hasAttr(inspectsAttrName) ||
                  (isa_and_present<SparseGPUDialect>(user->getDialect()) &&
                   !isa<CastOp, ReleaseOp, SetStridedBatchOp, SetValuesOp>(
                       user));
         });
}

} // namespace mlir::sparse_gpu
