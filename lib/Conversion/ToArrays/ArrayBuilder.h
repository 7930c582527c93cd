//===- ArrayBuilder.h - Steps over whole arrays -----------------*- C++ -*-===//

#pragma once

#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "sparse-gpu/CodeGen/Emitter.h"

namespace mlir::sparse_gpu {

using Vals = SmallVector<Val>;

/// Writes ops on dense tensors, and the code of their elements.
class ArrayBuilder : public Emitter {
public:
  using Emitter::Emitter;
  explicit ArrayBuilder(Operation *before)
      : Emitter(OpBuilder(before), before->getLoc()) {}

  ImplicitLocOpBuilder located() { return {loc, builder}; }
  Val index(int64_t number) { return constant(builder.getIndexType(), number); }
  Val never() { return constant(i1Type(), 0); }
  Val zero(Type type);
  Val isNonzero(Val number);
  /// 1 where the condition holds, and 0 elsewhere.
  Val countIf(Val condition) { return select(condition, index(1), 0); }
  Val getSize(Value tensor, int64_t dim);
  Vals getSizes(Value tensor);
  Val apply(AffineExpr expression, ArrayRef<Val> point);
  Vals apply(ArrayRef<AffineExpr> expressions, ArrayRef<Val> point);

  /// In a step, an element that is out of range is 0.
  Val read(Value tensor, ArrayRef<Val> at);
  /// The same for a position or coordinate, which is unsigned.
  Val readIndex(Value array, Val at);

  /// The state once `goesOn` no longer holds of it.
  Vals repeat(ArrayRef<Val> initial, function_ref<Val(ArrayRef<Val>)> goesOn,
              function_ref<Vals(ArrayRef<Val>)> step);
  /// The first position in [low, high) from which `holds`, or else `high`.
  Val search(Val low, Val high, function_ref<Val(Val)> holds);

  /// New tensors of these sizes, whose elements at a point `compute` gives.
  SmallVector<Value> tabulate(ArrayRef<Val> sizes,
                              function_ref<Vals(ArrayRef<Val>)> compute);
  Value tabulateArray(Val count, function_ref<Val(Val)> compute);
  /// A new array with an element for each of `array`'s. A chain of these fuses.
  Value map(Value array, function_ref<Val(Val at, Val element)> compute);
  /// Writes every element of some memrefs of one length.
  void fillArrays(ValueRange arrays, function_ref<Vals(Val)> compute);
  /// `tensor`, with each element changed.
  Value update(Value tensor,
               function_ref<Val(ArrayRef<Val> point, Val old)> change);

  /// Of `count` positions, how many before each are `chosen`; and then in all.
  Value rank(Val count, function_ref<Val(Val)> chosen);
  /// The chosen position that has so many before it.
  Val findRanked(Value ranks, Val count, Val before);

private:
  /// Emits a step's body into a block, whose arguments come later.
  Vals fill(Block &body, size_t rank,
            function_ref<Vals(ArrayRef<Val>)> compute);
  SmallVector<Value> finish(std::unique_ptr<Block> body, ValueRange outputs,
                            ValueRange inputs = {});
};

} // namespace mlir::sparse_gpu
