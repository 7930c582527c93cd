//===- Draft.cpp - An op's replacement, built aside -----------------------===//

#include "Draft.h"
#include "IR/CaughtError.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

Operation *Draft::copyAsGeneric() {
  copy = atEnd().clone(*op);
  IRRewriter rewriter(copy);
  FailureOr<linalg::GenericOp> generic =
      linalg::generalizeNamedOp(rewriter, cast<linalg::LinalgOp>(copy));
  return copy = succeeded(generic) ? *generic : copy;
}

std::optional<Declined> Draft::findObjection() {
  // What precedes the copy has come out of its body.
  for (Operation &made :
       llvm::make_range(copy ? std::next(copy->getIterator()) : holder->begin(),
                        holder->end()))
    if (auto error = catchError(op->getContext(), [&] {
          return made.getName().verifyInvariants(&made);
        }))
      return decline(error->message);
  return std::nullopt;
}

void Draft::commit(Value result) {
  if (copy)
    copy->erase();
  op->getBlock()->getOperations().splice(op->getIterator(),
                                         holder->getBody()->getOperations());
  OpBuilder at(op);
  for (Operation *made : early) {
    at.setInsertionPointAfterValue(made->getOperand(0));
    if (at.getInsertionPoint() != made->getIterator())
      made->moveBefore(at.getInsertionBlock(), at.getInsertionPoint());
  }
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
}
