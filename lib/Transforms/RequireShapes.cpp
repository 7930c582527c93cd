//===- RequireShapes.cpp - Run-time checks for dense linalg ---------------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "sparse-gpu/IR/SparseGPU.h"
#include "sparse-gpu/Transforms/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUREQUIRESHAPESPASS
#include "sparse-gpu/Transforms/Passes.h.inc"
} // namespace mlir::sparse_gpu

using namespace mlir;

/// Requires one size of all the dimensions that a loop indexes.
static void requireShapes(linalg::LinalgOp op) {
  OpBuilder builder(op);
  Location loc = op.getLoc();
  SmallVector<std::pair<Value, std::string>> firsts(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands()) {
    for (auto [dim, index] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (!loop)
        continue;
      Value size = linalg::createOrFoldDimOp(builder, loc, operand.get(),
                                             static_cast<int64_t>(dim));
      std::string name = ("dimension " + Twine(dim) + " of operand " +
                          Twine(operand.getOperandNumber()))
                             .str();
      auto &[first, firstName] = firsts[loop.getPosition()];
      if (!first) {
        first = size;
        firstName = name;
        continue;
      }
      Value same = builder.createOrFold<arith::CmpIOp>(
          loc, arith::CmpIPredicate::eq, first, size);
      sparse_gpu::RequireOp::create(
          builder, loc, same,
          (firstName + Twine(" is {0} but ") + name + " is {1}").str(),
          ValueRange{first, size});
    }
  }
}

namespace {
struct RequireShapesPass
    : sparse_gpu::impl::SparseGPURequireShapesPassBase<RequireShapesPass> {
  void runOnOperation() override {
    getOperation().walk([](linalg::LinalgOp op) {
      if (op.hasPureBufferSemantics() && op.hasDynamicShape())
        requireShapes(op);
    });
  }
};
} // namespace
