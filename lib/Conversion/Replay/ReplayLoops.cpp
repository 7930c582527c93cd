//===- ReplayLoops.cpp - Finding the loops that can stay on the GPU -------===//

#include "Analysis/Search.h"
#include "Numbers.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Transforms.h"
#include "sparse-gpu/Analysis/BufferUses.h"
#include "sparse-gpu/CodeGen/Linalg.h"
#include "sparse-gpu/Conversion/Passes.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUREPLAYLOOPSPASS
#include "sparse-gpu/Conversion/Passes.h.inc"

static bool isWork(Operation *op) {
  return isa<gpu::LaunchOp, gpu::LaunchFuncOp, GemmOp, ProductOpInterface,
             SpSMOp, SpSVOp>(op);
}

static bool isArithmetic(Operation *op) {
  return !findOp(op, [](Operation *inner) {
    return !(isa<scf::IfOp, scf::YieldOp>(inner) ||
             llvm::is_contained({"arith", "complex", "index", "math"},
                                inner->getName().getDialectNamespace())) ||
           !llvm::all_of(inner->getOperandTypes(), isKernelNumber) ||
           !llvm::all_of(inner->getResultTypes(), isKernelNumber);
  });
}

/// An op that needs one of these numbers on the host, or null.
static Operation *findHostUser(Operation *op, const DenseSet<Value> &varying) {
  return findOp(op, [&](Operation *inner) {
    return !inner->getParentOfType<gpu::LaunchOp>() &&
           llvm::any_of(inner->getOperands(),
                        [&](Value it) { return varying.contains(it); });
  });
}

/// Why a loop cannot be replayed, or nothing.
static std::string findObstacle(Operation *loop, const BufferUses &uses) {
  auto isOnDevice = [&](Value it) {
    Operation *source = it.getDefiningOp();
    return uses.lookup(it).onDevice ||
           (source && source->hasAttr(residentAttrName));
  };
  auto reachesHost = [&](Operation *op) {
    auto copy = dyn_cast<gpu::MemcpyOp>(op);
    return copy && !(isOnDevice(copy.getDst()) && isOnDevice(copy.getSrc()));
  };
  DenseSet<Value> varying;
  bool waits = false;
  for (Region &region : loop->getRegions()) {
    for (Value carried : region.getArguments()) {
      if (!isKernelNumber(carried.getType()))
        return llvm::formatv("it carries a {0}{1}", carried.getType(),
                             isa<BaseMemRefType>(carried.getType())
                                 ? ", which a pass replaces with another "
                                   "instead of updating it in place"
                                 : "");
      varying.insert(carried);
    }
    for (Operation &op : region.front().without_terminator()) {
      if (isa<memref::LoadOp>(op) && varying.contains(op.getResult(0)))
        continue;
      if (memref::LoadOp load = matchTransfer(&op);
          load && isKernelNumber(load.getType()) &&
          isOnDevice(cast<gpu::MemcpyOp>(op).getSrc())) {
        varying.insert(load);
        waits = true;
        continue;
      }
      Operation *wrong = ReplayOp::findUnrepeatable(&op);
      if (!wrong)
        wrong = findOp(&op, reachesHost);
      if (wrong)
        return llvm::formatv("it holds '{0}'", wrong->getName());
      Operation *user = findHostUser(&op, varying);
      if (user && isArithmetic(&op))
        varying.insert_range(op.getResults());
      else if (user && !setsOneElement(&op))
        return llvm::formatv("'{0}' needs a number that changes",
                             user->getName());
      else if (op.getNumResults() > 0 && findOp(&op, [](Operation *it) {
                 return it->getNumResults() == 0 && !isMemoryEffectFree(it);
               }))
        return llvm::formatv("'{0}' has both work and results", op.getName());
    }
  }
  if (!waits && (isa<scf::WhileOp>(loop) || !loop->use_empty()))
    return "the host would have to wait for its numbers";
  return {};
}

static LoopPass describe(scf::ForOp loop) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Value low = loop.getLowerBound(), high = loop.getUpperBound(),
        step = loop.getStep();
  auto constant = [&](int64_t number) -> Value {
    return arith::ConstantOp::create(
        builder, builder.getIntegerAttr(low.getType(), number));
  };
  Value zero = constant(0), one = constant(1);
  Value span = arith::SubIOp::create(
      builder, arith::SubIOp::create(builder, high, low), one);
  Value times = arith::AddIOp::create(
      builder,
      arith::DivUIOp::create(builder, span,
                             arith::MaxUIOp::create(builder, step, one)),
      one);
  Value runs =
      arith::CmpIOp::create(builder,
                            loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                                                  : arith::CmpIPredicate::slt,
                            low, high);
  times = arith::SelectOp::create(builder, runs, times, zero);
  if (!times.getType().isIndex())
    times =
        arith::IndexCastUIOp::create(builder, builder.getIndexType(), times);
  LoopPass pass = {loop.getBody(),
                   llvm::to_vector_of<Value>(loop.getRegionIterArgs()),
                   loop.getInitArgs(),
                   loop.getYieldedValues(),
                   {},
                   times};
  if (Value counter = loop.getInductionVar(); !counter.use_empty()) {
    builder.setInsertionPoint(loop.getBody()->getTerminator());
    pass.carried.push_back(counter);
    pass.first.push_back(low);
    pass.next.push_back(arith::AddIOp::create(builder, counter, step));
  }
  return pass;
}

static LogicalResult convert(Operation *loop) {
  LoopPass pass;
  if (auto counted = dyn_cast<scf::ForOp>(loop)) {
    pass = describe(counted);
  } else {
    // The host makes the first test, and each pass then ends with the next.
    IRRewriter rewriter(loop);
    scf::WhileOp turned =
        *scf::wrapWhileLoopInZeroTripCheck(cast<scf::WhileOp>(loop), rewriter,
                                           /*forceCreateCheck=*/true);
    scf::ConditionOp test = turned.getConditionOp();
    pass = {turned.getBeforeBody(),
            llvm::to_vector_of<Value>(turned.getBeforeArguments()),
            turned.getInits(),
            test.getArgs(),
            test.getCondition(),
            {}};
    loop = turned;
  }
  FailureOr<SmallVector<Value>> results =
      replay(loop, pass, !loop->use_empty());
  if (failed(results))
    return failure();
  for (auto [old, result] : llvm::zip(loop->getResults(), *results))
    old.replaceAllUsesWith(result);
  loop->erase();
  return success();
}

namespace {
struct ReplayLoopsPass : impl::SparseGPUReplayLoopsPassBase<ReplayLoopsPass> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<Operation *> loops = findOps(getOperation(), [](Operation *op) {
      return isa<scf::ForOp, scf::WhileOp>(op) &&
             op->getParentOfType<FunctionOpInterface>() &&
             !op->getParentOfType<gpu::LaunchOp>() && findOp(op, isWork);
    });
    if (loops.empty())
      return markAllAnalysesPreserved();
    BufferUses uses(getOperation());
    llvm::erase_if(loops, [&](Operation *loop) {
      std::string obstacle = findObstacle(loop, uses);
      if (explain)
        emitRemark(loop->getLoc())
            << "'" << loop->getName() << "' "
            << (obstacle.empty() ? "stays on the GPU"
                                 : "is run by the host, since " + obstacle);
      return !obstacle.empty();
    });
    for (Operation *loop : loops)
      if (failed(convert(loop)))
        return signalPassFailure();
  }
};
} // namespace
} // namespace mlir::sparse_gpu
