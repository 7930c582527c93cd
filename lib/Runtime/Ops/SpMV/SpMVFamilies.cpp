//===- SpMVFamilies.cpp - The list of ways to run spmv --------------------===//

#include "Runtime/Ops/Csr/ProductPlan.h"
#include "Runtime/Ops/SpMM/SpMM.h"

namespace sgpu::gpu {

ProductFamilies listSpMVFamilies() {
  return withCusparseSpMM({
      SGPU_LISTED(ProductFamily, spmvRows),
      SGPU_LISTED(ProductFamily, spmvStream),
      SGPU_LISTED(ProductFamily, cusparseSpMV1),
      SGPU_LISTED(ProductFamily, cusparseSpMV2),
      &generalSpMM,
  });
}

} // namespace sgpu::gpu
