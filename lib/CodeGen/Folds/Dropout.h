//===- Dropout.h - Leaving out weights by chance ----------------*- C++ -*-===//

#pragma once

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "sparse-gpu/CodeGen/Emitter.h"

namespace mlir::sparse_gpu {

class Dropout {
public:
  /// The seed is an i64, and the chance an f64.
  Dropout(Val seed, Val chance, Type number) : seed(seed) {
    Emitter &e = *seed.emitter;
    Val whole = e.real(chance.type(), 1);
    threshold = e.fold<arith::FPToSIOp>(e.i64Type(),
                                        chance * e.real(chance.type(), 0x1p32));
    boost = (whole / (whole - chance)).to(number);
  }

  /// Whether a weight stays, by output `count` of SplitMix64.
  Val keeps(Val count) const {
    Val bits = seed + (count + 1) * 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return ((bits ^ (bits >> 31)) >> 32) >= threshold;
  }

  /// The factor of those that stay.
  Val boost;

private:
  Val seed, threshold;
};

} // namespace mlir::sparse_gpu
