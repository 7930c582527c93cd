//===- FactorCall.h - One incomplete factorisation --------------*- C++ -*-===//

#pragma once

#include "Runtime/Operands/CsrView.h"

namespace sgpu {

/// `csr` is the view's pattern, which is sorted and has its whole diagonal. The
/// factors replace its values.
struct FactorCall {
  bool isCholesky;
  CsrView &view;
  SgpuCsr csr;
};

// Each gives the first row whose pivot is unfit, or -1.
namespace host {
int64_t factorize(const FactorCall &call);
} // namespace host
namespace gpu {
int64_t factorize(CudaDevice &device, const FactorCall &call);
} // namespace gpu

} // namespace sgpu
