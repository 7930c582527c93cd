//===- BodyAssertions.cpp - Assertions in linalg bodies -------------------===//

#include "BodyAssertions.h"

#include "Analysis/Search.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

/// The ops of the body that its condition needs, in order. There is no such
/// list if one has an effect, or reads what an earlier point has written.
static std::optional<SmallVector<Operation *>>
findCondition(linalg::GenericOp op, cf::AssertOp assertion) {
  DenseSet<Value> needed = {assertion.getArg()};
  SmallVector<Operation *> ops;
  for (Operation &inner : llvm::reverse(*op.getBody())) {
    if (llvm::none_of(inner.getResults(),
                      [&](Value it) { return needed.contains(it); }))
      continue;
    if (!isMemoryEffectFree(&inner))
      return std::nullopt;
    ops.insert(ops.begin(), &inner);
    inner.walk([&](Operation *it) { needed.insert_range(it->getOperands()); });
  }
  for (OpOperand &output : op.getDpsInitsMutable())
    if (needed.contains(op.getMatchingBlockArgument(&output)) &&
        !op.getMatchingIndexingMap(&output).isPermutation())
      return std::nullopt;
  return ops;
}

static void hoist(linalg::GenericOp op, cf::AssertOp assertion,
                  ArrayRef<Operation *> condition) {
  ImplicitLocOpBuilder builder(assertion.getLoc(), op);
  Value empty = tensor::EmptyOp::create(builder, ArrayRef<int64_t>(),
                                        builder.getI1Type());
  Value yes = arith::ConstantIntOp::create(builder, 1, 1);
  Value start = linalg::FillOp::create(builder, yes, empty).getResult(0);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.push_back(AffineMap::get(op.getNumLoops(), 0, op.getContext()));
  auto join = [&](OpBuilder &inner, Location loc, ValueRange arguments) {
    IRMapping values;
    values.map(op.getBody()->getArguments(), arguments.drop_back());
    for (Operation *step : condition)
      inner.clone(*step, values);
    Value both =
        arith::AndIOp::create(inner, loc, arguments.back(),
                              values.lookupOrDefault(assertion.getArg()));
    linalg::YieldOp::create(inner, loc, both);
  };
  auto all = linalg::GenericOp::create(
      builder, start.getType(), op->getOperands(), start, maps,
      SmallVector<utils::IteratorType>(op.getNumLoops(),
                                       utils::IteratorType::reduction),
      join);
  assertion.getArgMutable().set(
      tensor::ExtractOp::create(builder, all.getResult(0), ValueRange()));
  assertion->moveBefore(op);
}

void sparse_gpu::hoistAssertions(Operation *root) {
  for (Operation *found : findOps(root, llvm::IsaPred<cf::AssertOp>)) {
    auto op = dyn_cast<linalg::GenericOp>(found->getParentOp());
    auto assertion = cast<cf::AssertOp>(found);
    if (op && op.hasPureTensorSemantics())
      if (auto condition = findCondition(op, assertion))
        hoist(op, assertion, *condition);
  }
}
