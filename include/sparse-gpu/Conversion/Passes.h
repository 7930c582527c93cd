//===- Passes.h - Passes that leave the dialect -----------------*- C++ -*-===//

#ifndef SPARSE_GPU_CONVERSION_PASSES_H
#define SPARSE_GPU_CONVERSION_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "sparse-gpu/Options.h"

namespace mlir::sparse_gpu {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "sparse-gpu/Conversion/Passes.h.inc"

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_CONVERSION_PASSES_H
