//===- ToArrays.h - Sparse ops as dense ops on their arrays -----*- C++ -*-===//
//
// Each step computes every element of some new arrays on its own, by reading
// and searching older ones, so it is a parallel `linalg.generic`. Prefix sums
// and sorts come between the steps. Nothing is scattered, and the order of
// every sum depends on the pattern alone.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::sparse_gpu {

/// Whether steps can read an op's operands, and make its one result.
bool fitsSteps(Operation *op);

/// Replaces an op on sparse tensors with such steps, and says whether it did.
/// If not, the op stays, and may get a better reason for having been declined.
bool lowerToArrays(Operation *op);

/// The result of an op, built before it. If its form is not one of ours this is
/// null, and `reason` may say why. The op's body may change.
Value buildGeneric(linalg::GenericOp op, std::string &reason);

} // namespace mlir::sparse_gpu
