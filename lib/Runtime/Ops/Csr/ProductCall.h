//===- ProductCall.h - One spmm, spmv or sddmm, once checked ----*- C++ -*-===//

#pragma once

#include "Runtime/Operands/SparseOperand.h"
#include "Runtime/Planning/Family.h"

namespace sgpu {

/// What an `spmv_dot` asks for besides its product, which a plan may do too.
struct DotRequest {
  Dense y;
  const void *other;
  double *parts;
  int32_t numParts;
  bool isDone;
};

/// One product on one matrix. All modes are already applied.
struct ProductCall {
  Product product;
  SgpuStrategy strategy;
  /// The view's pattern, with this call's values.
  SgpuCsr csr;
  /// If not null, the matrix in its own blocks. For cuSPARSE, `csr` then has
  /// only its values.
  const SgpuSparse *blocks;
  /// For Ops/Weights: where each block of `csr` is, or null if it is in its
  /// place; and whether the values are those of the transpose.
  const void *positions;
  bool transposed;
  /// Where the pattern's plans are.
  Keeper *kept;
  /// Null for blocks.
  SparseOperand *operand;
  /// The two dense operands, in the order of A, B, C.
  Dense first, second;
  bool conjugateFirst;
  /// Whether either is already a copy in scratch memory.
  bool hasCopies;
  /// Where the dense operands start, if they are slices.
  int64_t firstColumn;
  Scalar alpha, beta;
  /// Known only to a call that gets a plan. Others may have a `verdict`.
  Structure structure;
  const int32_t *verdict;
  SgpuStep step;
  std::optional<SgpuWorkspace> workspace;
  /// May be null.
  DotRequest *dot;

  /// Whether the result is the sparse matrix's values.
  bool isSampled() const { return product == Product::SDDMM; }
  Dense output() const {
    if (!isSampled())
      return second;
    return blocks ? Dense{csr.valueType, csr.values, countValues(*blocks), 1,
                          true,          1}
                  : valuesOf(csr);
  }
  /// Of a product with the matrix: so many columns of the dense operands.
  ProductCall sliceColumns(int64_t from, int64_t count) const {
    ProductCall slice = *this;
    slice.firstColumn += from;
    slice.first = first.sliceColumns(from, count);
    slice.second = second.sliceColumns(from, count);
    return slice;
  }
  bool readsOutput() const { return beta.bytes != Scalar().bytes; }
  bool asksForLibrary() const {
    return strategy.backend == SGPU_BACKEND_LIBRARY ||
           strategy.spmmAlg != SGPU_SPMM_DEFAULT;
  }
  /// Whether the general kernel may run it until a plan has paid, under these
  /// flags of the context.
  bool mayPlanLater(uint32_t flags) const {
    return strategy.backend == SGPU_BACKEND_AUTO && !asksForLibrary() &&
           strategy.numVariants > 0 && !strategy.kernel &&
           !strategy.deterministic &&
           !(flags & (SGPU_CONTEXT_TUNE | SGPU_CONTEXT_PLAN_AT_ONCE));
  }
  /// The second operand as kernels see it, with as many columns as the first.
  Dense secondByRows() const {
    return isSampled() ? second.transposed() : second;
  }
};

/// What the C functions of all three are given, besides the operands.
struct ProductRequest {
  Product product;
  /// Runs a call whose output is not empty, on either device. Returns the bytes
  /// of workspace that it needs.
  int64_t (*multiply)(Device &, const ProductCall &);
  const SgpuStrategy *strategy;
  const void *alpha, *beta;
  SgpuStep step;
  const SgpuWorkspace *workspace;
  int64_t *needed;
  DotRequest *dot = nullptr;

  /// Checks the operands, and fills in what all three have in common.
  ProductCall start(const Operand &a, const Operand &b, const Operand &c) const;
  /// Runs `count` products.
  void run(Device &device, ProductCall call, SgpuSpMat &matrix, SgpuMode mode,
           const DenseBatch &first, const DenseBatch &second,
           int64_t count) const;
};

namespace host {
/// Runs a call with `loops`, or with its own code if it is fused.
int64_t multiply(Device &device, const ProductCall &call,
                 void (*loops)(const ProductCall &));
} // namespace host

namespace gpu {
struct ProductProblem;
class GeneralProduct;
using ProductFamily = Family<ProductCall, ProductProblem>;
using ProductFamilies = Families<ProductCall, ProductProblem>;

/// Runs a call on its plan, which is chosen from an op's list. That has the
/// op's `general` kernel, which runs the calls before there is a plan.
int64_t multiply(CudaDevice &device, const ProductCall &call,
                 ProductFamilies (*list)(), const GeneralProduct &general);
} // namespace gpu

} // namespace sgpu
