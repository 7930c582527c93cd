//===- ProductArithmetic.h - From terms to results --------------*- C++ -*-===//

#pragma once

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "sparse-gpu/CodeGen/Products.h"

namespace mlir::sparse_gpu {

/// What a product computes, for kernels and host loops alike.
struct ProductArithmetic {
  /// The sum of no terms.
  Val identity() const {
    if (isComplex())
      return emitter.constant(number, 0);
    return emitter.wrap(arith::getIdentityValue(getKind(), number,
                                                emitter.builder, emitter.loc));
  }
  Val combine(Val a, Val b) const {
    return emitter.wrap(
        arith::getReductionOp(getKind(), emitter.builder, emitter.loc, a, b));
  }
  /// `sum`, with the term of these two elements.
  Val accumulate(Val sum, Val a, Val b) const {
    if (spec.isLinear())
      return fma(a.to(number), b.to(number), sum);
    if (isComplex())
      return multiplyAddComplex(a, b, sum);
    if (!spec.multiply)
      return combine(sum, a.to(number) * b.to(number));
    Val term =
        emitter.evaluate(*spec.multiply, {a.to(spec.input), b.to(spec.input)});
    return combine(sum, term.to(number));
  }

  /// What else an element of the result may depend on.
  struct Context {
    Val alpha, beta;
    /// The element before, if beta is not 0 or the spec `showsOld`.
    Val old;
    /// The entries of the row, for a mean, or if the spec `zeroesEmptyRows`.
    Val length;
    /// Within the result, even if the element is not stored.
    Val row, column;
    ArrayRef<Val> words;
    unsigned addressSpace;
  };
  Val finish(Val sum, const Context &context) const {
    if (isComplex()) {
      // An infinite part of the sum would make a NaN of the other.
      if (spec.hasAlpha)
        sum = select(differs(context.alpha, 1),
                     multiplyAddComplex(context.alpha, sum, identity()), sum);
      return spec.hasBeta ? multiplyAddComplex(context.beta, context.old, sum)
                          : sum;
    }
    if (spec.reduce == Reduction::Mean)
      sum = sum /
            emitter.fold<arith::SIToFPOp>(number, maximum(context.length, 1));
    if (spec.zeroesEmptyRows())
      sum = select(context.length > 0, sum, 0);
    if (spec.hasAlpha)
      sum = sum * context.alpha.to(number);
    if (spec.hasBeta) {
      Val old = context.old.to(number), beta = context.beta.to(number);
      if (spec.reduce != Reduction::Sum && spec.reduce != Reduction::Mean)
        sum = combine(sum, old);
      else if (number.isInteger())
        sum = sum + beta * old;
      else
        sum =
            fma(beta, spec.showsOld() ? select(equal(beta, 0), beta, old) : old,
                sum);
    }
    sum = sum.to(
        getComputeType(isa<FloatType>(spec.input) ? spec.input : spec.output));
    if (!spec.epilogue)
      return sum.to(spec.output);
    SmallVector<Val> leading = {sum}, coordinates = {context.row};
    if (spec.showsOld())
      leading.push_back(context.old);
    if (!spec.vectorResult)
      coordinates.push_back(context.column);
    return spec.epilogue->emit(emitter, leading, coordinates, context.words,
                               context.addressSpace);
  }

  Val differs(Val scalar, int real) const {
    return isComplex() ? notEqual(scalar[0], real) | notEqual(scalar[1], 0)
                       : notEqual(scalar, real);
  }

  Emitter &emitter;
  const ProductSpec &spec;
  /// The type of sums.
  Type number;

private:
  bool isComplex() const { return isa<VectorType>(number); }
  Val multiplyAddComplex(Val a, Val b, Val sum) const {
    Val negated = emitter.fold<arith::NegFOp>(a[1]);
    return emitter.makeVector({fma(a[0], b[0], fma(negated, b[1], sum[0])),
                               fma(a[0], b[1], fma(a[1], b[0], sum[1]))});
  }
  arith::AtomicRMWKind getKind() const {
    using Kind = arith::AtomicRMWKind;
    bool integer = number.isInteger();
    if (spec.reduce == Reduction::Min || spec.reduce == Reduction::MinOrZero)
      return integer ? Kind::mins : Kind::minimumf;
    if (spec.reduce == Reduction::Max || spec.reduce == Reduction::MaxOrZero)
      return integer ? Kind::maxs : Kind::maximumf;
    return spec.reduce == Reduction::Or ? Kind::ori
           : integer                    ? Kind::addi
                                        : Kind::addf;
  }
};

} // namespace mlir::sparse_gpu
