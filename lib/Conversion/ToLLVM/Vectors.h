//===- Vectors.h - Vector ops that LLVM has no form for ---------*- C++ -*-===//

#pragma once

#include "mlir/IR/Operation.h"

namespace mlir::sparse_gpu {

/// Spells out transfers, masks and changes of a vector's shape.
void simplifyVectors(Operation *module);

} // namespace mlir::sparse_gpu
