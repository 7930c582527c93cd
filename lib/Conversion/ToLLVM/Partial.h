//===- Partial.h - Lowering our ops among another compiler's ----*- C++ -*-===//

#pragma once

#include "RuntimeModule.h"

namespace mlir::sparse_gpu {

/// Tells the ops that a partial lowering takes.
struct IsOurs {
  /// False for null.
  bool operator()(Operation *op) const;

  /// Whether they include the `gpu` dialect's ops on memory.
  bool withMemory;
};

/// Takes our ops out of the other ops' chains of tokens. With `waits`, the host
/// waits for those ops before ours, and for ours before it goes on.
void separateFromOtherOps(ModuleOp module, RuntimeModule &runtime,
                          IsOurs isOurs, bool waits);

/// Makes pointers of the descriptors that other ops still pass around.
void replaceDescriptorTypes(ModuleOp module);

} // namespace mlir::sparse_gpu
