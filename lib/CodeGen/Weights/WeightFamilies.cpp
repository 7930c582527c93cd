//===- WeightFamilies.cpp - The kernels for blocks and pruned weights -----===//

#include "CodeGen/Builder/FamilyKernel.h"

#include "sparse-gpu/CodeGen/Products.h"

namespace mlir::sparse_gpu {

Families<ProductSpec> getWeightFamilies() {
  return {
      SGPU_FAMILY(ProductSpec, blockTiles),
      SGPU_FAMILY(ProductSpec, blockSamples),
      SGPU_FAMILY(ProductSpec, blockRows),
      SGPU_FAMILY(ProductSpec, bitmapMma),
      SGPU_FAMILY(ProductSpec, bitmapWgmma),
      SGPU_FAMILY(ProductSpec, denseFinish),
  };
}

} // namespace mlir::sparse_gpu
