//===- Totals.h - Reductions over ranges of entries -------------*- C++ -*-===//
//
// A thread that added up a hub's entries alone would keep the rest waiting. So
// each whole, aligned group of 32 terms is added up beforehand, and so are
// groups of those. A range is then a few terms and groups at either end, and
// the largest groups between.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Formula.h"

namespace mlir::sparse_gpu {

/// Folds values that may be missing. Floats add up in f64.
class Folder {
public:
  Folder(ArrayBuilder &b, const Combiner &combiner, Type element);

  Maybe nothing() const { return {b.never(), b.zero(wide)}; }
  Maybe widen(Maybe term) const {
    return {term.present, cast(term.value, wide)};
  }
  /// The total of `term(at, next)` from `low` to `high`, which may move `next`
  /// further than the next position.
  Maybe fold(Val low, Val high,
             function_ref<Maybe(Val at, Val &next)> term) const;
  /// The element that a total makes of the output's `old` one.
  Val finish(Maybe total, Val old) const;

private:
  Val cast(Val number, Type type) const;
  Maybe combine(Maybe left, Maybe right) const;

  ArrayBuilder &b;
  const Combiner &combiner;
  Type element, wide;
};

/// The totals of any ranges of `count` terms, for each `lane` of a box.
class Totals {
public:
  /// Gives a widened term.
  using Term = std::function<Maybe(Val at, ArrayRef<Val> lane)>;
  /// Whether the first and the last of a group are in the same range. No other
  /// group is used.
  using IsWhole = function_ref<Val(Val first, Val last)>;

  Totals(ArrayBuilder &b, const Folder &folder, Val count, ArrayRef<Val> lanes,
         Term term, IsWhole isWhole);

  Maybe add(Val low, Val high, ArrayRef<Val> lane) const;

private:
  Maybe readGroup(size_t level, Val group, ArrayRef<Val> lane) const;

  ArrayBuilder &b;
  const Folder &folder;
  Term term;
  /// For each size of group: whether each has a term, and its total.
  SmallVector<SmallVector<Value>> levels;
};

} // namespace mlir::sparse_gpu
