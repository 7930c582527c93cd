//===- RowPasses.h - Masked attention, entry by entry -----------*- C++ -*-===//

#pragma once

#include "MaskCode.h"

namespace mlir::sparse_gpu {

/// The lanes that share a row. On the host there is one. The rows of a warp lie
/// in one tile, and all its lanes take part in every step.
class RowLanes {
public:
  using Vals = SmallVector<Val>;

  /// The lane's elements of a row, as `number`s; zeros unless `condition`.
  virtual Vals load(Val condition, Pointer row, Val stride, int length) = 0;
  virtual void store(Val condition, Pointer row, Val stride, int length,
                     ArrayRef<Val> elements) = 0;
  /// Over the row's lanes.
  virtual Val addUp(Val own) = 0;
  /// Over the warp.
  virtual Val largest(Val own) = 0;
  /// What the warp has loaded so far, it may then overwrite.
  virtual void synchronize() = 0;

  /// The host has no conversion between f64 and 16 bits.
  static Val convert(Val value, Type type) {
    if (value.type() == type || type.isF32() || value.type().isF32())
      return value.to(type);
    return value.to(Float32Type::get(type.getContext())).to(type);
  }

  Type number;
  /// The entries of a step.
  int inFlight = 1;
  /// Whether this lane stores the numbers of a whole row.
  Val leads;

protected:
  ~RowLanes() = default;
};

/// Computes one row of the pass's results, or finishes what tiles have begun.
/// `head` is one of the owned side's. A row past the end only takes part.
void emitRowPass(Emitter &e, RowLanes &lanes, const MaskSpec &spec,
                 const MaskArguments &in, masks::Pass pass, Val member,
                 Val head, Val row);

} // namespace mlir::sparse_gpu
