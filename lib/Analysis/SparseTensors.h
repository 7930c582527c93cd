//===- SparseTensors.h - What ops do with encoded tensors -------*- C++ -*-===//

#pragma once

#include "Search.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"

namespace mlir::sparse_gpu {

/// Holds the reason for which the importer has left an op alone.
inline constexpr StringLiteral declinedAttrName = "sparse_gpu.declined";

/// Marks an op as one that stays. Messages call it by the `written` name.
inline void leave(Operation *op, OperationName written, const Twine &reason) {
  op->setAttr(
      declinedAttrName,
      StringAttr::get(op->getContext(), "'" + written.getStringRef() +
                                            "' op has no kernel: " + reason));
}

inline bool isEncoded(Type type) {
  return isa<TensorType>(type) && sparse_tensor::getSparseTensorEncoding(type);
}

inline bool hasEncodedValue(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), isEncoded) ||
         llvm::any_of(op->getResultTypes(), isEncoded);
}

inline bool makesEmpty(Operation *op) {
  return op->getNumResults() == 1 && isEmpty(op->getResult(0));
}

/// Whether an op only hands its operands on, and so takes any type for them.
inline bool handsOn(Operation *op) {
  if (isa<scf::YieldOp, scf::ConditionOp>(op))
    return handsOn(op->getParentOp());
  return !op->hasAttr(declinedAttrName) &&
         isa<func::CallOp, func::ReturnOp, scf::ExecuteRegionOp, scf::ForOp,
             scf::IfOp, scf::IndexSwitchOp, scf::WhileOp>(op);
}

/// The casts to and from sparse tensors that a rewrite has left.
inline SmallVector<UnrealizedConversionCastOp> findCasts(Operation *root) {
  SmallVector<UnrealizedConversionCastOp> casts;
  root->walk([&](UnrealizedConversionCastOp cast) {
    if (hasEncodedValue(cast))
      casts.push_back(cast);
  });
  return casts;
}

/// Whether an op works on sparse tensors, or on dense ones as if they were.
inline bool isSparseWork(Operation *op) {
  using namespace sparse_tensor;
  return op->hasAttr(declinedAttrName) ||
         (hasEncodedValue(op) && !handsOn(op)) ||
         isa<CoIterateOp, ConcatenateOp, sparse_tensor::ConvertOp, ForeachOp,
             IterateOp>(op);
}

/// Those ops in order, without the ones that are nested in them.
inline SmallVector<Operation *> findSparseWork(Operation *root) {
  SmallVector<Operation *> found;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isSparseWork(op))
      return WalkResult::advance();
    found.push_back(op);
    return WalkResult::skip();
  });
  return found;
}

/// The functions, and the ops that hand values on, outside that work.
inline SmallVector<Operation *> findCarriers(Operation *root) {
  DenseSet<Operation *> work(llvm::from_range, findSparseWork(root));
  SmallVector<Operation *> found;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (work.contains(op))
      return WalkResult::skip();
    if (isa<func::FuncOp>(op) || handsOn(op))
      found.push_back(op);
    return WalkResult::advance();
  });
  return found;
}

} // namespace mlir::sparse_gpu
