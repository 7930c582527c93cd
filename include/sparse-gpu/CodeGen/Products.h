//===- Products.h - Kernels for spmm, spmv and sddmm ------------*- C++ -*-===//

#ifndef SPARSE_GPU_CODEGEN_PRODUCTS_H
#define SPARSE_GPU_CODEGEN_PRODUCTS_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "sparse-gpu-rt/KernelABI.h"
#include "sparse-gpu-rt/Rules.h"

namespace mlir::sparse_gpu {

/// What the program says about a product.
struct ProductSpec {
  sgpu::Product product;
  Type input, output;
  int indexBytes;
  /// The columns of the dense operands (for sddmm, K); negative if dynamic.
  int64_t n;
  bool hasAlpha, hasBeta;
};

/// The variants that are worth having. Some of them take any operands.
SmallVector<sgpu::Shape> getVariants(const ProductSpec &spec);

/// Two kernels with one name are the same.
std::string getKernelName(const ProductSpec &spec, const sgpu::Shape &shape);

gpu::GPUModuleOp generateKernel(Location loc, const ProductSpec &spec,
                                const sgpu::Shape &shape);

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_CODEGEN_PRODUCTS_H
