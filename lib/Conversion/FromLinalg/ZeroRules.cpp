//===- ZeroRules.cpp - Maps for which upstream has no rule ----------------===//
//
// Upstream's sparsifier takes only the ops that it knows to keep zeros, which
// leaves out a division by a variable, `maximumf` and `exp`.
//
//===----------------------------------------------------------------------===//

#include "Draft.h"
#include "Encodings.h"
#include "GenericBody.h"

#include "Conversion/ToArrays/Formula.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static bool isSparseOp(Operation *op) {
  return isa_and_present<sparse_tensor::SparseTensorDialect>(op->getDialect());
}

/// The draft's copy of its op, if that is such a map.
static linalg::GenericOp copyUnruled(Draft &draft) {
  auto op = cast<linalg::LinalgOp>(draft.op);
  if (op->getNumResults() != 1 || op.getNumReductionLoops() > 0 ||
      llvm::none_of(TypeRange(ValueRange(op.getDpsInputs())), isEncoded) ||
      !op.hasOnlyProjectedPermutations() ||
      !op.getMatchingIndexingMap(op.getDpsInitOperand(0)).isPermutation() ||
      findOp(op, isSparseOp))
    return nullptr;
  auto copy = dyn_cast<linalg::GenericOp>(draft.copyAsGeneric());
  return copy && !Formula::parse(copy) ? copy : nullptr;
}

/// The element of the one sparse input, if the body is zero without it.
static BlockArgument findNeededElement(linalg::GenericOp op) {
  auto sparse =
      llvm::filter_to_vector(op.getDpsInputOperands(), [](OpOperand *input) {
        return isEncoded(input->get().getType());
      });
  if (sparse.size() != 1)
    return nullptr;
  GenericBody body(op);
  BlockArgument element = op.getMatchingBlockArgument(sparse[0]);
  return body.getOld().use_empty() &&
                 body.vanishesWithout(body.getResult(), element)
             ? element
             : nullptr;
}

/// Moves a body into a `sparse_tensor.unary` of one of its elements.
static void guardBody(BlockArgument element) {
  Block &body = *element.getOwner();
  Operation *yield = body.getTerminator();
  Value result = yield->getOperand(0);
  ImplicitLocOpBuilder builder(yield->getLoc(), yield);
  auto unary =
      sparse_tensor::UnaryOp::create(builder, result.getType(), element);
  Block *present = builder.createBlock(&unary.getPresentRegion(), {},
                                       element.getType(), element.getLoc());
  Operation *end = sparse_tensor::YieldOp::create(builder, result);
  for (Operation &op : llvm::make_early_inc_range(body.without_terminator()))
    if (&op != unary && !isa<linalg::IndexOp>(op))
      op.moveBefore(end);
  element.replaceAllUsesExcept(present->getArgument(0), unary);
  yield->setOperand(0, unary);
}

static void makeInputsDense(linalg::LinalgOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  for (OpOperand *input : op.getDpsInputOperands())
    if (Type type = input->get().getType(); isEncoded(type))
      input->set(sparse_tensor::ConvertOp::create(
          builder, cast<RankedTensorType>(type).dropEncoding(), input->get()));
}

bool sparse_gpu::needsDenseResult(Operation *map) {
  Draft draft(map);
  linalg::GenericOp copy = copyUnruled(draft);
  return copy && !findNeededElement(copy);
}

void sparse_gpu::spellOutZeroRules(Operation *root) {
  root->walk([](linalg::LinalgOp op) {
    Draft draft(op);
    linalg::GenericOp copy = copyUnruled(draft);
    if (!copy)
      return;
    if (!isEncoded(op->getResult(0).getType()))
      return makeInputsDense(op);
    if (BlockArgument element = findNeededElement(copy)) {
      guardBody(element);
      draft.commit(draft.atEnd().clone(*copy)->getResult(0));
    }
  });
}
