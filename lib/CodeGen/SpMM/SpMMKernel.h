//===- SpMMKernel.h - What spmm's families share ----------------*- C++ -*-===//

#pragma once

#include "CodeGen/Csr/SparseKernel.h"

namespace mlir::sparse_gpu {

/// A kernel whose first dense operand is B, and whose second is C.
class SpMMKernel : public SparseKernel {
protected:
  using SparseKernel::SparseKernel;
  void awaitOperands() final {
    SparseKernel::awaitOperands();
    if (!spec.epilogue)
      return;
    // In a short kernel, waiting for a bias at the end would show.
    Val column = firstColumn + minimum(blockColumn() + thread, csr.n - 1);
    for (Pointer place :
         spec.epilogue->locate(*this, 1, column, words, globalSpace))
      when(thread < shape.slice(), [&] { prefetch(place, /*level=*/1); });
  }

  /// Tensor cores multiply B by the zeros that pad a tile, so an Inf or NaN in
  /// it spreads. A thread with such a sum computes its results again, from the
  /// entries alone: result i, below `sums.size()`, is at `position(i)`.
  void storeUnlessSpoiled(ArrayRef<Var> sums, Body store,
                          function_ref<std::pair<Val, Val>(Val)> position) {
    Val probe = zero();
    for (Var sum : sums)
      probe = fma(sum, zero(), probe);
    auto redo = [&](Val i) {
      Val row, column;
      std::tie(row, column) = position(i);
      Val exists = (row < csr.rows) & inside(column);
      Val begin = loadIndex(exists, csr.offsets, row);
      Val end = loadIndex(exists, csr.offsets, row + 1);
      // One chain of f32 terms would lose bits.
      Type wide = spec.input.isF32() ? builder.getF64Type() : number;
      Var sum = variable(constant(wide, 0));
      loop(begin, end, 1, [&](Val entry) {
        Val source = loadIndex(always(), csr.columns, entry);
        Val b = loadOneIf(always(), at(csr.first, spec.input, source, column));
        sum.set(fma(loadValue(always(), entry).to(wide), b.to(wide), sum));
      });
      storeAt(row < csr.rows, row, column, sum.get().to(number));
    };
    when(equal(probe, 0), store, [&] { loop(i32(0), sums.size(), 1, redo); });
  }
};

} // namespace mlir::sparse_gpu
