//===- CrossFactor.h - f32 on tensor cores, in two products -----*- C++ -*-===//
//
// Tensor cores have no f32, so each number is a head in tf32 plus a tail. One
// product multiplies the heads, and one in bf16 adds both cross terms, which
// are 2^-10 of the whole at most. For that, a word holds a number and its tail,
// so both products take fragments of one shape: lane 4g + t has rows g and
// g + 8 of the left factor, at depths t and t + 4. An infinite number gets a
// tail of NaN.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "CodeGen/Builder/Hopper.h"
#include "Layouts.h"

namespace mlir::sparse_gpu {

/// The same words of a factor, for the two products.
struct CrossFactor {
  static CrossFactor left(KernelBuilder &k, ArrayRef<Val> numbers) {
    CrossFactor factor;
    for (Val x : numbers) {
      Val head = factor.addHead(k, x, /*rounded=*/true);
      factor.addCross(k, x - head, head);
    }
    return factor;
  }
  /// Heads that are not rounded take less time, and leave twice the error.
  static CrossFactor right(KernelBuilder &k, ArrayRef<Val> numbers,
                           bool rounded = true) {
    CrossFactor factor;
    for (Val x : numbers)
      factor.addCross(k, x, x - factor.addHead(k, x, rounded));
    return factor;
  }

  void pin(Hopper &hopper) {
    heads = hopper.pin(heads);
    cross = hopper.pin(cross);
  }
  /// Starts sums = this · `right`, by `wgmma`. That is the descriptor of a
  /// panel of heads, which one of cross words follows. The small terms come
  /// first, so that fewer additions round the sums.
  void multiply(Hopper &hopper, const SwizzledTile &panel, Val right,
                ArrayRef<Var> sums) const {
    OpBuilder &types = right.emitter->builder;
    for (int at = 0; at < panel.span; at += 32)
      hopper.multiplyDense(
          types.getBF16Type(), ArrayRef(cross).slice(at / 8, 4),
          panel.seek(right, 0, panel.span + at), sums, /*adds=*/at > 0);
    hopper.fence();
    for (int at = 0; at < panel.span; at += 32)
      hopper.multiplyDense(types.getF32Type(), ArrayRef(heads).slice(at / 8, 4),
                           panel.seek(right, 0, at), sums);
  }

  SmallVector<Val> heads, cross;

private:
  Val addHead(KernelBuilder &k, Val x, bool rounded) {
    heads.push_back((x.bitcast(k.i32Type()) + (rounded ? 0x1000 : 0)) &
                    ~0x1fff);
    return heads.back().bitcast(x.type());
  }
  void addCross(KernelBuilder &k, Val low, Val high) {
    cross.push_back(Assembly(k, k.i32Type())
                        .write("cvt.rn.bf16x2.f32 {0}, {1}, {2};", high, low)
                        .emit(/*hasEffects=*/false)[0]);
  }
};

} // namespace mlir::sparse_gpu
