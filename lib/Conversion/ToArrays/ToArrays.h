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

/// Replaces an op on sparse tensors with such steps, or else changes nothing.
/// Says which it did.
bool lowerToArrays(Operation *op);

/// The result of an op, built before it; or null if its form is not one of
/// ours. The op's body may change.
Value buildGeneric(linalg::GenericOp op);

} // namespace mlir::sparse_gpu
