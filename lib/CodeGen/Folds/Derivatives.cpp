//===- Derivatives.cpp - A region's value and its slopes ------------------===//

#include "Derivatives.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

/// The derivative of an op's result by each of its operands. Where two sides
/// meet, it is PyTorch's: 0 for `abs`, and a half each for an extremum.
static SmallVector<Val> getPartials(Emitter &e, Operation *op) {
  using Partials = SmallVector<Val>;
  Val y = e.wrap(op->getResult(0)), a = e.wrap(op->getOperand(0)),
      b = e.wrap(op->getOperands().back());
  auto real = [&](double number) { return e.real(y.type(), number); };
  return llvm::TypeSwitch<Operation *, Partials>(op)
      .Case([&](arith::AddFOp) { return Partials{real(1), real(1)}; })
      .Case([&](arith::SubFOp) { return Partials{real(1), real(-1)}; })
      .Case([&](arith::MulFOp) { return Partials{b, a}; })
      .Case([&](arith::DivFOp) {
        return Partials{real(1) / b, real(-1) * y / b};
      })
      .Case([&](arith::NegFOp) { return Partials{real(-1)}; })
      .Case([&](math::AbsFOp) {
        return Partials{select(a > 0, real(1), select(a < 0, real(-1), 0))};
      })
      .Case([&](math::ExpOp) { return Partials{y}; })
      .Case([&](math::LogOp) { return Partials{real(1) / a}; })
      .Case([&](math::SqrtOp) { return Partials{real(0.5) / y}; })
      .Case([&](math::TanhOp) { return Partials{real(1) - y * y}; })
      .Default([&](Operation *) {
        Val first =
            select(equal(a, b), real(0.5), select(equal(y, a), real(1), 0));
        return Partials{first, real(1) - first};
      });
}

Dual sparse_gpu::differentiate(Emitter &e, Block &block,
                               ArrayRef<Val> arguments) {
  Type number = arguments[0].type();
  size_t count =
      llvm::count_if(block.getArgumentTypes(), llvm::IsaPred<FloatType>);
  IRMapping values;
  // For each argument, the slopes of the block's values that depend on it.
  SmallVector<DenseMap<Value, Val>> slopes(count);
  for (auto [at, own, given] :
       llvm::enumerate(block.getArguments(), arguments)) {
    values.map(own, given.to(at < count ? number : own.getType()).value);
    if (at < count)
      slopes[at][own] = e.real(number, 1);
  }
  auto orZero = [&](Val slope) { return slope ? slope : e.real(number, 0); };

  for (Operation &op : block.without_terminator()) {
    Value result = op.getResult(0);
    bool isReal = isa<FloatType>(result.getType());
    if (auto constant = dyn_cast<arith::ConstantFloatOp>(op)) {
      values.map(result,
                 e.real(number, constant.value().convertToDouble()).value);
      continue;
    }
    Operation *copy = e.builder.clone(op, values);
    if (!isReal)
      continue;
    copy->getResult(0).setType(number);
    for (DenseMap<Value, Val> &known : slopes) {
      if (llvm::none_of(op.getOperands(),
                        [&](Value it) { return known.contains(it); }))
        continue;
      Val total;
      if (isa<arith::SelectOp>(op))
        total = select(e.wrap(copy->getOperand(0)),
                       orZero(known.lookup(op.getOperand(1))),
                       orZero(known.lookup(op.getOperand(2))));
      else
        for (auto [operand, partial] :
             llvm::zip_equal(op.getOperands(), getPartials(e, copy)))
          if (Val slope = known.lookup(operand))
            total = total ? total + partial * slope : partial * slope;
      known[result] = total;
    }
  }

  Value yielded = block.getTerminator()->getOperand(0);
  Dual dual = {e.wrap(values.lookup(yielded)), {}};
  for (DenseMap<Value, Val> &known : slopes)
    dual.slopes.push_back(orZero(known.lookup(yielded)));
  return dual;
}
