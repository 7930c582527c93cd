//===- Products.h - Kernels for spmm, spmv and sddmm ------------*- C++ -*-===//

#ifndef SPARSE_GPU_CODEGEN_PRODUCTS_H
#define SPARSE_GPU_CODEGEN_PRODUCTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "sparse-gpu-rt/MmaConfigs.h"
#include "sparse-gpu-rt/detail/rules/ProductRules.h"
#include "sparse-gpu/CodeGen/Epilogue.h"
#include "sparse-gpu/CodeGen/Family.h"

namespace mlir::sparse_gpu {

/// What the program says about a product.
struct ProductSpec {
  sgpu::Product product;
  /// The host ignores it.
  sgpu::Chip chip;
  /// In a kernel, a complex number is a vector of its two parts.
  Type input, output;
  int indexBytes;
  /// The columns of the dense operands (for sddmm, K); negative if dynamic.
  int64_t n;
  bool hasAlpha, hasBeta;
  /// The result is a dense matrix, unless one of these holds.
  bool sparseResult, vectorResult;
  Reduction reduce = Reduction::Sum;
  /// These two may be null.
  Block *multiply = nullptr;
  const Epilogue *epilogue = nullptr;
  /// The sparse matrix's blocks as they are stored, if its type has their size.
  int blockRows = 0, blockCols = 0;
  bool isEll = false, transposed = false;
  /// For packed weights: whether they are unstructured, and whether they are to
  /// be expanded whatever `n` is.
  bool hasBitmaps = false, mustExpand = false;
  /// Whether it is an `spmv_dot`.
  bool hasDot = false;

  bool isFused() const {
    return multiply || epilogue || reduce != Reduction::Sum;
  }
  bool zeroesEmptyRows() const {
    return reduce == Reduction::MinOrZero || reduce == Reduction::MaxOrZero;
  }
  /// Whether an epilogue gets the result's old element, even if beta is 0.
  bool showsOld() const { return sparseResult && epilogue; }
  /// Whether the terms are real floating-point products that add up, so that a
  /// zero can stand in for a missing one.
  bool isLinear() const {
    return !multiply && isa<FloatType>(input) &&
           (reduce == Reduction::Sum || reduce == Reduction::Mean);
  }
};

/// For the host: a detached function, SgpuStrategy's `hostLoops`.
func::FuncOp generateLoops(Location loc, const ProductSpec &spec);

Families<ProductSpec> getSpMMFamilies();
Families<ProductSpec> getSpMVFamilies();
Families<ProductSpec> getSDDMMFamilies();
/// Those that read blocks or packed weights in place, for any product.
Families<ProductSpec> getWeightFamilies();

inline Families<ProductSpec> getFamilies(sgpu::Product product) {
  Families<ProductSpec> families =
      product == sgpu::Product::SpMM   ? getSpMMFamilies()
      : product == sgpu::Product::SpMV ? getSpMVFamilies()
                                       : getSDDMMFamilies();
  families.append(getWeightFamilies());
  return families;
}

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_CODEGEN_PRODUCTS_H
