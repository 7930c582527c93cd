//===- SolveCall.h - One triangular solve, once checked ---------*- C++ -*-===//

#pragma once

#include "Runtime/Operands/CsrView.h"
#include "Runtime/Planning/Family.h"

namespace sgpu {

/// The part of a matrix that a solve reads.
struct Triangle {
  bool lower, unitDiagonal;
};

/// A * X = alpha * B, for a sorted A and an X that is not empty.
struct SolveCall {
  SgpuStrategy strategy;
  CsrView *view;
  /// The view's pattern, with this call's values.
  SgpuCsr csr;
  Triangle triangle;
  Dense b, x;
  bool conjugateB;
  Scalar alpha;
};

/// Fails unless a sorted view has an entry for all of its diagonal.
void requireDiagonal(Device &device, CsrView &view);

// `findZeroPivot` gives the first row whose entry there is zero, or -1.
namespace host {
void solve(const SolveCall &call);
int64_t findZeroPivot(const SgpuCsr &csr);
} // namespace host

namespace gpu {
void solve(CudaDevice &device, const SolveCall &call);
int64_t findZeroPivot(CudaDevice &device, const SgpuCsr &csr);

/// The call is plain enough to be its own problem.
using SolveFamily = Family<SolveCall, SolveCall>;
} // namespace gpu

} // namespace sgpu
