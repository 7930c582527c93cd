//===- Derivatives.h - A region's value and its slopes ----------*- C++ -*-===//

#pragma once

#include "sparse-gpu/CodeGen/Emitter.h"

namespace mlir::sparse_gpu {

struct Dual {
  Val value;
  /// Its derivative by each of the region's floating-point arguments.
  SmallVector<Val, 3> slopes;
};

/// Emits a block of an attention op, whose floats come first and get the type
/// of the first argument. Slopes that nothing uses are dead code.
Dual differentiate(Emitter &e, Block &block, ArrayRef<Val> arguments);

} // namespace mlir::sparse_gpu
