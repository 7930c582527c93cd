//===- SpMMFamilies.cpp - The kernel families of spmm ---------------------===//

#include "CodeGen/Builder/FamilyKernel.h"

#include "sparse-gpu/CodeGen/Products.h"

namespace mlir::sparse_gpu {

Families<ProductSpec> getSpMMFamilies() {
  return {
      SGPU_FAMILY(ProductSpec, spmmRows),
      SGPU_FAMILY(ProductSpec, spmmTensorWindows),
      SGPU_FAMILY(ProductSpec, spmmTensorTiles),
      SGPU_FAMILY(ProductSpec, spmmWgmma),
      SGPU_FAMILY(ProductSpec, spmmTiles),
      SGPU_FAMILY(ProductSpec, spmmWindows),
  };
}

} // namespace mlir::sparse_gpu
