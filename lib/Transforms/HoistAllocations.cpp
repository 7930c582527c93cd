//===- HoistAllocations.cpp - Allocations and descriptors leave loops -----===//

#include "Analysis/PlainDescriptors.h"
#include "Analysis/Search.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"
#include "sparse-gpu/Transforms/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUHOISTPASS
#include "sparse-gpu/Transforms/Passes.h.inc"

static bool isAllocation(Operation *op) {
  return isa<memref::AllocOp, gpu::AllocOp>(op);
}

/// The one op that ends what `start` makes, if it is in the same block and
/// neither has a token.
static Operation *findEnd(Operation *start) {
  auto ends = llvm::filter_to_vector(
      start->getUsers(), llvm::IsaPred<memref::DeallocOp, gpu::DeallocOp,
                                       DestroyDnMatOp, DestroyDnVecOp>);
  return start->getNumResults() == 1 && ends.size() == 1 &&
                 ends[0]->getBlock() == start->getBlock() &&
                 ends[0]->getNumOperands() == 1 && ends[0]->getNumResults() == 0
             ? ends[0]
             : nullptr;
}

/// Lets a descriptor live on in place of the next one of its memref.
static void shareDescriptors(Block *block) {
  // Each descriptor is examined before it inherits the users of others.
  DenseMap<Operation *, Value> memrefs;
  DenseMap<Value, Operation *> destroyed;
  for (Operation &op : llvm::make_early_inc_range(*block)) {
    if (Value memref = memrefs.lookup(&op)) {
      destroyed[memref] = &op;
    } else if (Operation *end =
                   isPlainDescriptor(&op) ? findEnd(&op) : nullptr) {
      memrefs[end] = op.getOperand(0);
      if (Operation *earlier =
              std::exchange(destroyed[op.getOperand(0)], nullptr)) {
        op.replaceAllUsesWith(earlier->getOperands());
        op.erase();
        earlier->erase();
      }
    }
  }
}

/// Whether a number is a valid size even if `loop` never runs.
static bool isKnownSize(Value size, Operation *loop, DominanceInfo &dominance) {
  Operation *source = size.getDefiningOp();
  return isa_and_present<memref::DimOp>(source) ||
         (source && isa_and_present<SparseGPUDialect>(source->getDialect())) ||
         llvm::any_of(size.getUsers(), [&](Operation *user) {
           return isAllocation(user) && dominance.properlyDominates(user, loop);
         });
}

static void hoist(LoopLikeOpInterface loop, DominanceInfo &dominance) {
  moveLoopInvariantCode(loop);
  for (Region *region : loop.getLoopRegions()) {
    SmallVector<std::pair<Operation *, Operation *>> pairs;
    for (Operation &op : region->front())
      if (isAllocation(&op) || isPlainDescriptor(&op))
        if (Operation *end = findEnd(&op))
          pairs.emplace_back(&op, end);
    for (auto [start, end] : pairs) {
      auto isReady = [&, sizes = isAllocation(start)](Value operand) {
        return loop.isDefinedOutsideOfLoop(operand) &&
               (!sizes || isKnownSize(operand, loop, dominance));
      };
      if (!llvm::all_of(start->getOperands(), isReady))
        continue;
      start->moveBefore(loop);
      end->moveAfter(loop);
    }
  }
}

namespace {
struct HoistPass : impl::SparseGPUHoistPassBase<HoistPass> {
  void runOnOperation() override {
    auto &dominance = getAnalysis<DominanceInfo>();
    auto hasRegions = [](Operation *op) { return op->getNumRegions() > 0; };
    // Inner loops come first.
    for (Operation *op : findOps(getOperation(), hasRegions)) {
      for (Region &region : op->getRegions())
        for (Block &block : region)
          shareDescriptors(&block);
      if (isa<scf::ForOp, scf::WhileOp>(op) &&
          !op->getParentOfType<gpu::LaunchOp>())
        hoist(cast<LoopLikeOpInterface>(op), dominance);
    }
  }
};
} // namespace
} // namespace mlir::sparse_gpu
