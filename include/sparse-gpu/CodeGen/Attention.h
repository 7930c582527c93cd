//===- Attention.h - Kernels for attention ----------------------*- C++ -*-===//

#ifndef SPARSE_GPU_CODEGEN_ATTENTION_H
#define SPARSE_GPU_CODEGEN_ATTENTION_H

#include "sparse-gpu-rt/MmaConfigs.h"
#include "sparse-gpu/CodeGen/Products.h"

namespace mlir::sparse_gpu {

struct AttentionSpec {
  /// That of the weights times V.
  ProductSpec product;
  /// The columns of Q and K; negative if dynamic.
  int64_t depth;
  sgpu::Chip chip;
};

// As for products.
SmallVector<sgpu::Shape> getVariants(const AttentionSpec &spec);
std::string getKernelName(const AttentionSpec &spec, const sgpu::Shape &shape);
gpu::GPUModuleOp generateKernel(Location loc, const AttentionSpec &spec,
                                const sgpu::Shape &shape);

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_CODEGEN_ATTENTION_H
