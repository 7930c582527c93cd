//===- ShareSparseTensors.cpp - Making a sparse tensor only once ----------===//

#include "Encodings.h"
#include "Transforms/InlineCall.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static bool passesTwoFour(func::CallOp call) {
  return llvm::any_of(call.getOperandTypes(), [](Type type) {
    return isEncoded(type) && getTwoFourDimension(type);
  });
}

/// Whether a function is one short block, with no such call of its own.
static bool isInlinable(func::FuncOp function) {
  int budget = 1000;
  return function && function.getBody().hasOneBlock() &&
         !findOp(function, [&](Operation *op) {
           auto call = dyn_cast<func::CallOp>(op);
           return --budget < 0 || (call && passesTwoFour(call));
         });
}

/// A 2:4 tensor is compressed where it is defined, which for an argument would
/// be in every call.
static void inlineTwoFourCalls(Operation *root) {
  SymbolTableCollection symbols;
  for (bool changed = true; std::exchange(changed, false);)
    root->walk([&](func::CallOp call) {
      if (!passesTwoFour(call))
        return;
      auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(
          call, call.getCalleeAttr());
      if (!isInlinable(callee))
        return;
      inlineCall(call, callee);
      changed = true;
    });
}

void sparse_gpu::shareSparseTensors(Operation *root) {
  inlineTwoFourCalls(root);
  root->walk([](LoopLikeOpInterface loop) {
    moveLoopInvariantCode(
        loop.getLoopRegions(),
        [&](Value value, Region *) {
          return loop.isDefinedOutsideOfLoop(value);
        },
        [](Operation *op, Region *) {
          return isMemoryEffectFree(op) &&
                 (llvm::any_of(op->getResultTypes(), isEncoded) ||
                  op->hasTrait<OpTrait::ConstantLike>() ||
                  isa<tensor::DimOp>(op));
        },
        [&](Operation *op, Region *) { loop.moveOutOfLoop(op); });
  });
}
