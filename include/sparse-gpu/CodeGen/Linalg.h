//===- Linalg.h - Kernels for dense linalg ops ------------------*- C++ -*-===//

#ifndef SPARSE_GPU_CODEGEN_LINALG_H
#define SPARSE_GPU_CODEGEN_LINALG_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::sparse_gpu {

/// Marks an op of one loop whose first results are vectors, each written an
/// element at a time, and whose others are totals. It gives the number of those
/// vectors. No step depends on another.
inline constexpr StringLiteral vectorsAttrName = "sparse_gpu.vectors";

/// Whether the terms of a result may be taken in any order.
bool hasFreeOrder(linalg::LinalgOp op, OpOperand &result);

/// Writes, before an op on memrefs, the launches that compute it.
SmallVector<gpu::LaunchOp> emitLaunches(linalg::LinalgOp op);

/// Whether an op on memrefs adds many floats up into one of its results.
bool sumsFloats(linalg::LinalgOp op);

/// Writes, before such an op, the loops that compute it on the host.
void emitLoops(linalg::LinalgOp op);

/// Whether those kernels can compute with a type.
bool isKernelNumber(Type type);

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_CODEGEN_LINALG_H
