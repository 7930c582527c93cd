//===- FoldCall.h - One fold over a pattern's rows --------------*- C++ -*-===//

#pragma once

#include "Runtime/Operands/CsrView.h"

namespace sgpu {

/// A fold that has at least one row and one head.
struct FoldCall {
  SgpuStrategy strategy;
  CsrView *view;
  int64_t heads;
  bool aligned;
};

namespace gpu {
void fold(CudaDevice &device, const FoldCall &call);
} // namespace gpu

} // namespace sgpu
