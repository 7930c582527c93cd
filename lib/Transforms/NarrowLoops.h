//===- NarrowLoops.h - Loops that count in few bits -------------*- C++ -*-===//

#pragma once

#include "mlir/IR/Operation.h"

namespace mlir::sparse_gpu {

/// Lets each signed `scf.for` that may start below zero count in 64 bits.
/// Upstream's canonicalizer drops one whose span does not fit its own type.
void widenNarrowLoops(Operation *root);

} // namespace mlir::sparse_gpu
