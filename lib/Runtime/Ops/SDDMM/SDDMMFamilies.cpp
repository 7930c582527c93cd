//===- SDDMMFamilies.cpp - The list of ways to run sddmm ------------------===//

#include "Runtime/Ops/Csr/ProductPlan.h"
#include "SDDMM.h"

namespace sgpu::gpu {

ProductFamilies listSDDMMFamilies() {
  return {
      SGPU_LISTED(ProductFamily, sddmmRows),
      SGPU_LISTED(ProductFamily, sddmmTiles),
      SGPU_LISTED(ProductFamily, sddmmTensorTiles),
      SGPU_LISTED(ProductFamily, sddmmWgmma),
      SGPU_LISTED(ProductFamily, sddmmWindows),
      SGPU_LISTED(ProductFamily, cusparseSDDMM),
      &generalSDDMM,
  };
}

} // namespace sgpu::gpu
