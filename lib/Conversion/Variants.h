//===- Variants.h - A product's kernels, on the way to the runtime --------===//

#ifndef SPARSE_GPU_LIB_CONVERSION_VARIANTS_H
#define SPARSE_GPU_LIB_CONVERSION_VARIANTS_H

#include "RuntimeModule.h"

#include "sparse-gpu/CodeGen/KernelBuilder.h"
#include "sparse-gpu/IR/SparseGPU.h"

namespace mlir::sparse_gpu {

/// Generates the kernels that may run `op`, and lists them in an attribute.
LogicalResult attachVariants(ProductOpInterface op, KernelProvider provide);

/// The global that holds the op's SgpuStrategy, with those kernels.
FailureOr<StringAttr> getStrategy(ProductOpInterface op,
                                  RuntimeModule &runtime);

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_LIB_CONVERSION_VARIANTS_H
