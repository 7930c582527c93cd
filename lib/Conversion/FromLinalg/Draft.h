//===- Draft.h - An op's replacement, built aside ---------------*- C++ -*-===//

#pragma once

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::sparse_gpu {

/// Why an op is not imported, in the words of a diagnostic.
struct Declined {
  std::string reason;
};

inline Declined decline(const Twine &reason) { return {reason.str()}; }

/// A block outside the program, in which one op is analysed and its replacement
/// is built. The program stays as it is until `commit`.
class Draft {
public:
  explicit Draft(Operation *op)
      : op(op), holder(ModuleOp::create(op->getLoc())) {}

  /// A copy of the linalg op, free to be simplified. It is a linalg.generic if
  /// the op has such a form.
  Operation *copyAsGeneric();
  OpBuilder atEnd() { return OpBuilder::atBlockEnd(holder->getBody()); }
  /// Has `commit` put a new op where its first operand is defined.
  void placeEarly(Operation *made) { early.push_back(made); }

  /// What the verifiers, which alone know the types that each op takes, have
  /// against the new ops.
  std::optional<Declined> findObjection();
  /// Puts the new ops in the op's place, and erases it.
  void commit(Value result);

  Operation *const op;

private:
  OwningOpRef<ModuleOp> holder;
  Operation *copy = nullptr;
  SmallVector<Operation *> early;
};

} // namespace mlir::sparse_gpu
