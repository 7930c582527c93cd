//===- NarrowLoops.cpp - Loops that count in few bits ---------------------===//

#include "NarrowLoops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

void mlir::sparse_gpu::widenNarrowLoops(Operation *root) {
  root->walk([](scf::ForOp loop) {
    Value counter = loop.getInductionVar();
    auto narrow = dyn_cast<IntegerType>(counter.getType());
    if (!narrow || narrow.getWidth() >= 64 || loop.getUnsignedCmp() ||
        getConstantIntValue(loop.getLowerBound()).value_or(-1) >= 0)
      return;
    ImplicitLocOpBuilder builder(loop.getLoc(), loop);
    Type wide = builder.getI64Type();
    for (OpOperand &bound :
         loop->getOpOperands().take_front(loop.getNumControlOperands()))
      bound.set(builder.createOrFold<arith::ExtSIOp>(wide, bound.get()));
    counter.setType(wide);
    builder.setInsertionPointToStart(loop.getBody());
    auto own = arith::TruncIOp::create(builder, narrow, counter);
    counter.replaceAllUsesExcept(own, own);
  });
}
