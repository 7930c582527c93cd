//===- BodyAssertions.h - Assertions in linalg bodies -----------*- C++ -*-===//

#pragma once

#include "mlir/IR/Operation.h"

namespace mlir::sparse_gpu {

/// A kernel cannot fail a call. So each `cf.assert` that every point of a
/// `linalg.generic` on dense tensors runs becomes a reduction of its condition,
/// and one assertion before the op.
void hoistAssertions(Operation *root);

} // namespace mlir::sparse_gpu
