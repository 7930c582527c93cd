//===- Formula.h - A linalg body on entries that may be missing -*- C++ -*-===//
//
// Upstream parses the body, and so decides what it means. Its loops have a case
// for each set of operands that has an entry; here, a flag goes with each
// value.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "ArrayBuilder.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SparseTensor/Utils/Merger.h"
#include "llvm/ADT/SmallBitVector.h"

namespace mlir::sparse_gpu {

/// A value, which means nothing unless it is present.
struct Maybe {
  Val present, value;
};

/// Where a formula may have a value. The sets are of sparse operands.
struct Cover {
  /// It has none but at the entries of these, unless it is `everywhere`.
  SetVector<unsigned> drivers;
  bool everywhere = false;
  /// Whether it has one at each of those places.
  bool exact = true;
  /// It has none where one of these has none.
  SetVector<unsigned> required;
};

/// How a reduction takes in its terms, in any order.
struct Combiner {
  /// Commutative, of two numbers.
  OperationName name;
  /// Whether the total is then taken from the output.
  bool subtracts;
  /// Null unless the result starts from this, and not from the output.
  Value identity;
};

/// What the op computes at a point; for a reduction, the term.
class Formula {
public:
  /// Null if kernels cannot compute it, and then `reason` may say why. The op's
  /// body may change.
  static std::unique_ptr<Formula> parse(linalg::GenericOp op,
                                        std::string *reason = nullptr);

  /// The loops that index an operand.
  llvm::SmallBitVector getLoops(unsigned operand);
  /// Whether it only changes the values that a sparse output has.
  bool keepsOutputPattern() {
    unsigned out = op.getNumDpsInputs();
    return merger.isSingleCondition(out, root) ||
           (cover.exact && !cover.everywhere &&
            cover.drivers.getArrayRef() == ArrayRef(out));
  }
  /// `operands` has one for each of the op's.
  Maybe evaluate(ArrayBuilder &b, ArrayRef<Val> point,
                 ArrayRef<Maybe> operands);

  /// Whether the output is known to have no entries, or none that count.
  const bool startsBlank;
  Cover cover;
  std::optional<Combiner> combiner;

private:
  using Id = sparse_tensor::ExprId;
  struct Evaluation;

  explicit Formula(linalg::GenericOp op);
  bool splitReduction();
  Cover findCover(Id id);
  Cover intersect(Cover left, Cover right);

  linalg::GenericOp op;
  bool lacksOutput;
  sparse_tensor::Merger merger;
  Id root = 0;
};

} // namespace mlir::sparse_gpu
