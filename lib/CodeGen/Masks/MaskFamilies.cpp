//===- MaskFamilies.cpp - The kernels of masked attention -----------------===//

#include "CodeGen/Builder/FamilyKernel.h"

#include "sparse-gpu/CodeGen/Masks.h"

namespace mlir::sparse_gpu {

Families<MaskSpec> getMaskFamilies() {
  return {SGPU_FAMILY(MaskSpec, maskWgmma), SGPU_FAMILY(MaskSpec, maskMma),
          SGPU_FAMILY(MaskSpec, maskRows)};
}

} // namespace mlir::sparse_gpu
