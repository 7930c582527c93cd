//===- SDDMM.h - Dot products at a sparse matrix's entries ------*- C++ -*-===//

#pragma once

#include "Runtime/Ops/Csr/ProductCall.h"

namespace sgpu {

namespace host {
void sddmm(const ProductCall &call);
} // namespace host

namespace gpu {
extern const GeneralProduct generalSDDMM;
ProductFamilies listSDDMMFamilies();
} // namespace gpu

} // namespace sgpu
