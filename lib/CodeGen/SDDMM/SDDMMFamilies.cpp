//===- SDDMMFamilies.cpp - The kernel families of sddmm -------------------===//

#include "CodeGen/Builder/FamilyKernel.h"

#include "sparse-gpu/CodeGen/Products.h"

namespace mlir::sparse_gpu {

Families<ProductSpec> getSDDMMFamilies() {
  return {
      SGPU_FAMILY(ProductSpec, sddmmRows),
      SGPU_FAMILY(ProductSpec, sddmmTiles),
      SGPU_FAMILY(ProductSpec, sddmmTensorTiles),
      SGPU_FAMILY(ProductSpec, sddmmWgmma),
      SGPU_FAMILY(ProductSpec, sddmmWindows),
  };
}

} // namespace mlir::sparse_gpu
