//===- SpMM.h - A sparse matrix times a dense one, or a vector --*- C++ -*-===//

#pragma once

#include "Runtime/Operands/Descriptors.h"
#include "Runtime/Ops/Csr/ProductCall.h"

namespace sgpu {

/// Checks and runs an spmm, or an spmv as one of one column.
void multiplySparseByDense(Device &device, const ProductRequest &request,
                           SgpuSpMat &a, SgpuMode modeA, const SgpuDnMat &b,
                           SgpuMode modeB, const SgpuDnMat &c);

namespace host {
void spmm(const ProductCall &call);
} // namespace host

namespace gpu {
extern const GeneralProduct generalSpMM;
ProductFamilies listSpMMFamilies();
ProductFamilies listSpMVFamilies();
/// Appends an object for each of cuSPARSE's SpMM algorithms.
ProductFamilies withCusparseSpMM(ProductFamilies families);
/// Whether cusparseSpMV takes the call, in place of those.
bool runsAsSpMV(const ProductProblem &problem);

/// Why cuSPARSE's algorithm for a matrix's blocks cannot multiply it by `b`
/// into `output` elements, or null if it can.
const char *checkBlockProduct(const SgpuSparse &matrix, BlockTraits traits,
                              const Dense &b, SgpuType output);
} // namespace gpu

} // namespace sgpu
