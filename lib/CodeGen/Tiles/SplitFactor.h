//===- SplitFactor.h - Products of f32 on tensor cores ----------*- C++ -*-===//
//
// Tensor cores read only the head of an f32, its first 11 bits. Two more
// products, of each head with the other's tail, leave an error under 2e-6. An
// infinite number gets a tail of NaN.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "sparse-gpu/CodeGen/KernelBuilder.h"

namespace mlir::sparse_gpu {

/// A lane's registers of one factor of an `mma`. 16-bit ones have no tails.
struct SplitFactor {
  SplitFactor(Type element, ArrayRef<Val> registers) : element(element) {
    for (Val given : registers) {
      Val word = given.bitcast(given.emitter->i32Type());
      heads.push_back(word);
      if (element.isF32())
        tails.push_back(
            (word.bitcast(element) - (word & -(1 << 13)).bitcast(element))
                .bitcast(word.type()));
    }
  }

  /// Adds this times `right` to `sums`, and the cross terms to `small`. Tensor
  /// cores round towards zero as they add, so those are better kept apart.
  void multiply(KernelBuilder &k, const SplitFactor &right, ArrayRef<Var> sums,
                ArrayRef<Var> small) const {
    k.multiplyDense(element, heads, right.heads, sums);
    if (tails.empty())
      return;
    k.multiplyDense(element, heads, right.tails, small);
    k.multiplyDense(element, tails, right.heads, small);
  }

  Type element;
  SmallVector<Val> heads, tails;
};

} // namespace mlir::sparse_gpu
