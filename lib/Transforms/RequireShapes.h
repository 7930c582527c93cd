//===- RequireShapes.h - Run-time checks of a linalg op's sizes -*- C++ -*-===//

#pragma once

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::sparse_gpu {

/// Requires one size of all the dimensions that a loop indexes.
void requireShapes(linalg::LinalgOp op);
/// The same, where `getSize` emits an operand's size before the op.
void requireShapes(linalg::LinalgOp op,
                   function_ref<Value(Value, int64_t)> getSize);

} // namespace mlir::sparse_gpu
