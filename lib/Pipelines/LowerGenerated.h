//===- LowerGenerated.h - A pipeline on generated code alone ----*- C++ -*-===//

#pragma once

#include "mlir/Pass/PassManager.h"

namespace mlir::sparse_gpu {

/// A pass that runs `steps`, which are for a module, on the kernels and loops
/// of `--sparse-gpu-generate` and on nothing else.
std::unique_ptr<Pass> createLowerGeneratedPass(OpPassManager steps);

} // namespace mlir::sparse_gpu
