//===- Numbers.h - A loop's numbers, kept on the GPU ------------*- C++ -*-===//

#pragma once

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::sparse_gpu {

/// One pass of a loop, as a block without its terminator.
struct LoopPass {
  Block *body;
  /// The numbers that it carries, at their start and after the pass.
  SmallVector<Value> carried, first, next;
  /// Whether to go on. Without it, the pass runs so many `times`.
  Value test, times;
};

/// If `op` copies one element to the host for a load alone: that load.
memref::LoadOp matchTransfer(Operation *op);

/// Whether `op` is a fill or a copy of one element.
bool setsOneElement(Operation *op);

/// Whether an op, or one in it, uses one of these values.
bool usesAny(Operation *op, const DenseSet<Value> &values);

/// Writes a `replay` of the pass before `loop`, and moves the body there. With
/// `givesResults`, it gives the carried numbers as they are in the end.
FailureOr<SmallVector<Value>> replay(Operation *loop, LoopPass pass,
                                     bool givesResults);

} // namespace mlir::sparse_gpu
