//===- GemmCall.h - The dense product, as a device gets it ------*- C++ -*-===//

#pragma once

#include "Runtime/Operands/Formats/Formats.h"

namespace sgpu {

/// One dense product into a C that is not empty. A and B are already
/// transposed, but not conjugated.
struct GemmCall {
  DenseBatch a, b, c;
  bool conjugateA, conjugateB;
  Scalar alpha, beta;
};

/// A batch in another element type and order, without gaps.
struct BatchCopy {
  BatchCopy(Device &device, const DenseBatch &from, SgpuType type,
            bool rowMajor, bool conjugate);

  Buffer memory;
  DenseBatch batch;
};

namespace host {
void gemm(Device &device, const GemmCall &call);
} // namespace host

namespace gpu {
/// Loads cuBLAS and gives the device a handle, as the first product would.
void startCublas(CudaDevice &device);
void gemm(CudaDevice &device, const GemmCall &given);
} // namespace gpu

} // namespace sgpu
