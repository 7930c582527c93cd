//===- SpMMFamilies.cpp - The list of ways to run spmm --------------------===//

#include "Runtime/Ops/Csr/ProductPlan.h"
#include "SpMM.h"

namespace sgpu::gpu {

ProductFamilies listSpMMFamilies() {
  return withCusparseSpMM({
      SGPU_LISTED(ProductFamily, spmmRows),
      SGPU_LISTED(ProductFamily, spmmTensorWindows),
      SGPU_LISTED(ProductFamily, spmmTensorTiles),
      SGPU_LISTED(ProductFamily, spmmWgmma),
      SGPU_LISTED(ProductFamily, spmmTiles),
      SGPU_LISTED(ProductFamily, spmmWindows),
      SGPU_LISTED(ProductFamily, expandedCsr),
      &generalSpMM,
  });
}

} // namespace sgpu::gpu
