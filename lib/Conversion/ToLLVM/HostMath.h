//===- HostMath.h - The host's ops that LLVM lacks --------------*- C++ -*-===//

#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace mlir::sparse_gpu {

/// Replaces the host's math ops that have no exact LLVM intrinsic.
LogicalResult callMathLibrary(ModuleOp module);

} // namespace mlir::sparse_gpu
