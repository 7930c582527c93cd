//===- FuseDense.cpp - A chain of dense ops becomes one -------------------===//

#include "Analysis/Search.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "sparse-gpu/Transforms/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUFUSEDENSEPASS
#include "sparse-gpu/Transforms/Passes.h.inc"

static LogicalResult decompose(linalg::SoftmaxOp op,
                               PatternRewriter &rewriter) {
  if (!op.hasPureTensorSemantics())
    return failure();
  FailureOr<SmallVector<Value>> parts = op.decomposeOperation(rewriter);
  if (failed(parts))
    return failure();
  rewriter.replaceOp(op, ArrayRef<Value>(*parts));
  return success();
}

/// Unlike a splat, a fill folds into the ops that read it.
static LogicalResult fillInstead(tensor::SplatOp op,
                                 PatternRewriter &rewriter) {
  Value empty = tensor::EmptyOp::create(rewriter, op.getLoc(), op.getType(),
                                        op.getDynamicSizes());
  rewriter.replaceOpWithNewOp<linalg::FillOp>(op, op.getInput(), empty);
  return success();
}

/// Upstream would ask the op's inputs, and so go back through a whole chain.
static LogicalResult measureOutput(tensor::DimOp op,
                                   PatternRewriter &rewriter) {
  auto producer = op.getSource().getDefiningOp<linalg::LinalgOp>();
  if (!producer)
    return failure();
  Value output =
      producer.getDpsInits()[cast<OpResult>(op.getSource()).getResultNumber()];
  rewriter.modifyOpInPlace(op, [&] { op.getSourceMutable().assign(output); });
  return success();
}

/// Each fusion copies both ops, so without a limit a chain would take quadratic
/// time. The operands also become a kernel's parameters.
static bool fitTogether(Operation *producer, Operation *consumer) {
  constexpr unsigned mostOps = 128, mostOperands = 32;
  unsigned count = 0;
  auto isTooMany = [&](Operation *) { return ++count > mostOps; };
  return !findOp(producer, isTooMany) && !findOp(consumer, isTooMany) &&
         producer->getNumOperands() + consumer->getNumOperands() <=
             mostOperands;
}

/// A producer is computed anew for each use, so it must have only one. A
/// reduction takes it in only if it reads each element once, which also leaves
/// matrix products as they are.
static bool shouldFuse(OpOperand *operand) {
  Operation *producer = operand->get().getDefiningOp();
  auto consumer = cast<linalg::LinalgOp>(operand->getOwner());
  return producer && producer->getBlock() == consumer->getBlock() &&
         producer->hasOneUse() && fitTogether(producer, consumer) &&
         (consumer.getNumReductionLoops() == 0 ||
          consumer.getMatchingIndexingMap(operand).isPermutation());
}

/// Whether `old` is read no later than by `op`, and by that in step.
static bool isReadLast(Operation *op, OpOperand &init, Value old) {
  return llvm::all_of(old.getUses(), [&](OpOperand &use) {
    Operation *user = op->getBlock()->findAncestorOpInBlock(*use.getOwner());
    if (use.getOwner() == op) {
      auto map = dyn_cast<linalg::GenericOp>(op);
      return map && map.getNumReductionLoops() == 0 &&
             map.getMatchingIndexingMap(&use) ==
                 map.getMatchingIndexingMap(&init);
    }
    // A memref of `old` may be read at any time.
    if (isa<bufferization::ToBufferOp>(use.getOwner()))
      return false;
    return isa<tensor::DimOp>(use.getOwner()) ||
           (user && user->isBeforeInBlock(op));
  });
}

/// The first tensor that others have only been written over, up to this one.
static Value findOriginal(Value tensor) {
  while (auto op = tensor.getDefiningOp<DestinationStyleOpInterface>())
    tensor = op.getTiedOpOperand(cast<OpResult>(tensor))->get();
  return tensor;
}

static bool haveSameSizes(tensor::EmptyOp empty, Value tensor) {
  tensor = findOriginal(tensor);
  if (auto other = tensor.getDefiningOp<tensor::EmptyOp>())
    return other.getMixedSizes() == empty.getMixedSizes();
  return llvm::all_of(
      llvm::seq<unsigned>(empty.getType().getRank()), [&](unsigned dim) {
        if (!empty.getType().isDynamicDim(dim))
          return true;
        auto size = empty.getDynamicSize(dim).getDefiningOp<tensor::DimOp>();
        return size && size.getConstantIndex() == dim &&
               findOriginal(size.getSource()) == tensor;
      });
}

/// What an operand of a loop's terminator starts as, and what its block gets
/// for it. The other block of a `while` must only hand it on.
static std::pair<Value, Value> findCarried(OpOperand &next) {
  unsigned at = next.getOperandNumber();
  Operation *parent = next.getOwner()->getParentOp();
  if (auto loop = dyn_cast<scf::ForOp>(parent))
    return {loop.getInitArgs()[at], loop.getRegionIterArg(at)};
  auto loop = dyn_cast<scf::WhileOp>(parent);
  if (!loop)
    return {};
  if (isa<scf::ConditionOp>(next.getOwner())) {
    for (auto [passed, first, old] :
         llvm::zip_equal(loop.getYieldOp().getResults(), loop.getInits(),
                         loop.getBeforeArguments()))
      if (at > 0 && passed == loop.getAfterArguments()[at - 1])
        return {first, old};
    return {};
  }
  for (auto [passed, old] : llvm::zip_equal(loop.getConditionOp().getArgs(),
                                            loop.getAfterArguments()))
    if (passed == loop.getBeforeArguments()[at])
      return {loop.getInits()[at], old};
  return {};
}

/// Fusion gives each result a fresh tensor. Where a loop replaces what it
/// carries, this saves it an allocation and a copy in each iteration.
static void updateInPlace(RegionBranchTerminatorOpInterface end) {
  for (OpOperand &next : end->getOpOperands()) {
    auto op = next.get().getDefiningOp<DestinationStyleOpInterface>();
    auto [first, old] = findCarried(next);
    if (!op || !old || op->getBlock() != end->getBlock())
      continue;
    OpOperand *init = op.getTiedOpOperand(cast<OpResult>(next.get()));
    auto empty = init->get().getDefiningOp<tensor::EmptyOp>();
    if (empty && isReadLast(op, *init, old) &&
        (llvm::is_contained(op->getOperands(), old) ||
         haveSameSizes(empty, old) || haveSameSizes(empty, first)))
      init->set(old);
  }
}

namespace {
struct FuseDensePass : impl::SparseGPUFuseDensePassBase<FuseDensePass> {
  void runOnOperation() override {
    bool hasTensorOps = false;
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](DestinationStyleOpInterface op) {
      if (!isa<linalg::LinalgOp, linalg::SoftmaxOp>(*op) ||
          !op.hasPureTensorSemantics())
        return;
      hasTensorOps = true;
      // A fill stays recognisable.
      if (auto named = dyn_cast<linalg::LinalgOp>(*op);
          named && !isa<linalg::GenericOp, linalg::FillOp>(*op)) {
        rewriter.setInsertionPoint(op);
        (void)linalg::generalizeNamedOp(rewriter, named);
      }
    });
    if (!hasTensorOps)
      return markAllAnalysesPreserved();

    RewritePatternSet patterns(&getContext());
    patterns.add(decompose);
    patterns.add(fillInstead);
    patterns.add(measureOutput, /*benefit=*/2);
    linalg::populateElementwiseOpsFusionPatterns(patterns, shouldFuse);
    memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
    tensor::populateFoldTensorEmptyPatterns(patterns);
    (void)applyPatternsGreedily(getOperation(), std::move(patterns),
                                GreedyRewriteConfig().setUseTopDownTraversal());
    getOperation().walk(updateInPlace);
  }
};
} // namespace
} // namespace mlir::sparse_gpu
