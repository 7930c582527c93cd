//===- Solves.h - Kernels for triangular solves -----------------*- C++ -*-===//

#ifndef SPARSE_GPU_CODEGEN_SOLVES_H
#define SPARSE_GPU_CODEGEN_SOLVES_H

#include "sparse-gpu/CodeGen/Family.h"

namespace mlir::sparse_gpu {

/// What the program says about an spsv or spsm.
struct SolveSpec {
  /// A real or complex type.
  Type element;
  /// The right-hand sides; negative if dynamic.
  int64_t n;
};

Families<SolveSpec> getSolveFamilies();

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_CODEGEN_SOLVES_H
