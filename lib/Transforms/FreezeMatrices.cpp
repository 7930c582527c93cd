//===- FreezeMatrices.cpp - A loop's products gather values once ----------===//

#include "Analysis/Changes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "sparse-gpu/Transforms/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUFREEZEPASS
#include "sparse-gpu/Transforms/Passes.h.inc"

/// Whether an op is a product in a loop, whose A may not be in the order of
/// rows.
static bool mayGather(Operation *op) {
  if (!isa<SpMMOp, SpMVOp>(op) || !op->getParentOfType<LoopLikeOpInterface>())
    return false;
  auto product = cast<ProductOpInterface>(op);
  Value matrix = product.getDescriptors()[0];
  auto type = dyn_cast<SpMatType>(matrix.getType());
  return type && !matrix.getDefiningOp<FreezeOp>() &&
         (product.getModeA() != Mode::NonTranspose ||
          type.getStorage().format != SGPU_CSR);
}

/// The outermost loop around `op` that leaves the matrix as it is, or null.
static Operation *findLoop(Operation *op, Value matrix, Changes &changes) {
  Operation *found = nullptr;
  while (isa<scf::ForOp, scf::WhileOp, scf::IfOp>(op = op->getParentOp()) &&
         !op->isAncestor(matrix.getParentRegion()->getParentOp()) &&
         !changes.mayChange(op, matrix))
    if (!isa<scf::IfOp>(op))
      found = op;
  return found;
}

namespace {
struct FreezePass : impl::SparseGPUFreezePassBase<FreezePass> {
  void runOnOperation() override {
    SmallVector<Operation *> products = findOps(getOperation(), mayGather);
    if (products.empty())
      return markAllAnalysesPreserved();
    Changes changes(getOperation());
    llvm::MapVector<std::pair<Operation *, Value>, SmallVector<Operation *>>
        users;
    for (Operation *op : products) {
      Value matrix = cast<ProductOpInterface>(op).getDescriptors()[0];
      if (Operation *loop = findLoop(op, matrix, changes))
        users[{loop, matrix}].push_back(op);
    }
    for (auto &[place, inside] : users) {
      auto [loop, matrix] = place;
      OpBuilder builder(loop);
      Value frozen =
          FreezeOp::create(builder, loop->getLoc(), matrix.getType(), matrix)
              .getResult();
      for (Operation *op : inside)
        op->replaceUsesOfWith(matrix, frozen);
      builder.setInsertionPointAfter(loop);
      DestroySpMatOp::create(builder, loop->getLoc(), frozen);
    }
  }
};
} // namespace
} // namespace mlir::sparse_gpu
