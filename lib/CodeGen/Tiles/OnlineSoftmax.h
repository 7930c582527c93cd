//===- OnlineSoftmax.h - A softmax over a stream of scores ------*- C++ -*-===//

#pragma once

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "sparse-gpu/CodeGen/KernelBuilder.h"

#include <cfloat>
#include <cmath>

namespace mlir::sparse_gpu {

/// A row's largest score so far, and its total weight with that score as the
/// unit. A larger score scales the total down, and any weighted sums. Only a
/// kernel has it in f32.
template <typename Builder>
struct RunningSoftmax {
  Builder &k;
  Var peak, total;

  /// A score that has no weight unless it `exists`.
  Val scoreIf(Val exists, Val score) const {
    return select(exists, score, real(-INFINITY));
  }
  void clear() const {
    peak.set(lowest());
    total.set(real(0));
  }
  /// Raises the peak to the scores of the lanes that are `distance` apart, in
  /// runs of `limit`. Gives the factor by which earlier weights shrink.
  Val raise(ArrayRef<Val> scores, int distance = 1, int limit = 1) const {
    Val before = peak;
    for (Val score : scores)
      peak.set(larger(peak, score));
    if constexpr (std::is_same_v<Builder, KernelBuilder>)
      for (; distance < limit; distance *= 2)
        peak.set(larger(peak, k.shuffleXor(peak, distance)));
    return weightOf(before);
  }
  Val weightOf(Val score) const { return exponential(score - peak); }
  static Val exponential(Val x) {
    Emitter &e = *x.emitter;
    if (x.type().isF64())
      return e.fold<math::ExpOp>(x);
    Val exponent = x * e.real(x.type(), static_cast<float>(M_LOG2E));
    auto exp2 = e.builder.getStringAttr("llvm.nvvm.ex2.approx.ftz");
    return e.wrap(
        e.create<LLVM::CallIntrinsicOp>(x.type(), exp2, exponent.value)
            .getResult(0));
  }
  /// As `raise`, but the scores become their weights, and join the total. They
  /// do so at once, so that it rounds less often.
  Val weigh(MutableArrayRef<Val> scores, int distance, int limit) const {
    Val factor = raise(scores, distance, limit), more;
    for (Val &score : scores) {
      score = weightOf(score);
      more = more ? more + score : score;
    }
    total.set(fma(total, factor, more));
    return factor;
  }
  /// Takes in another part of the row. One whose total is 0 has no scores.
  void merge(ArrayRef<Var> sums, Val otherPeak, Val otherTotal,
             ArrayRef<Val> otherSums) const {
    Val own = select(equal(total, 0), lowest(), peak);
    Val other = select(equal(otherTotal, 0), lowest(), otherPeak);
    peak.set(larger(own, other));
    Val ownWeight = weightOf(own), otherWeight = weightOf(other);
    total.set(fma(total, ownWeight, otherTotal * otherWeight));
    for (auto [sum, more] : llvm::zip_equal(sums, otherSums))
      sum.set(fma(sum, ownWeight, more * otherWeight));
  }
  /// Turns the weighted sums into means, or into zeros if there were no scores.
  void normalize(ArrayRef<Var> sums) const {
    rescale(sums, select(equal(total, 0), 0, real(1) / total));
  }
  static void rescale(ArrayRef<Var> sums, Val factor) {
    for (Var sum : sums)
      sum.set(sum * factor);
  }

private:
  Val real(double value) const { return k.real(peak.get().type(), value); }
  /// Below any score, but finite: the difference from -inf must not be NaN.
  Val lowest() const {
    return real(peak.get().type().isF64() ? -DBL_MAX : -FLT_MAX);
  }
  Val larger(Val a, Val b) const {
    return k.template fold<LLVM::MaxNumOp>(a, b);
  }
};

using OnlineSoftmax = RunningSoftmax<KernelBuilder>;

} // namespace mlir::sparse_gpu
