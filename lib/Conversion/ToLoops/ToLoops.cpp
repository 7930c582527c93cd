//===- ToLoops.cpp - The sparse ops that are left run on the host ---------===//

#include "HostFunctions.h"

#include "Conversion/ToArrays/ToArrays.h"
#include "IR/CaughtError.h"
#include "Transforms/RequireShapes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SparseTensor/Transforms/Passes.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/Passes.h"
#include "sparse-gpu/Conversion/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_CONVERTSPARSETENSORSTOLOOPSPASS
#include "sparse-gpu/Conversion/Passes.h.inc"

/// Lowers the ops of `sparse_tensor` that take no tensor.
static void lowerBufferOps(ModuleOp module) {
  module.walk([](sparse_tensor::HasRuntimeLibraryOp op) {
    IRRewriter(op).replaceOpWithNewOp<arith::ConstantIntOp>(op, 0, 1);
  });
  SmallVector<Operation *> ops = findOps(
      module, llvm::IsaPred<sparse_tensor::PushBackOp, sparse_tensor::SortOp>);
  if (ops.empty())
    return;
  RewritePatternSet patterns(module.getContext());
  populateSparseBufferRewriting(patterns, /*enableBufferInitialization=*/false);
  (void)applyOpPatternsGreedily(ops, std::move(patterns),
                                GreedyRewriteConfig().setStrictness(
                                    GreedyRewriteStrictness::ExistingOps));
}

/// Host code may have filled a program's own buffer, while a step reads the
/// tensor on the GPU. Only a copy can be there.
static void copyHostBuffer(bufferization::ToTensorOp op) {
  Value buffer = op.getBuffer();
  while (auto view = buffer.getDefiningOp<ViewLikeOpInterface>())
    buffer = view.getViewSource();
  auto type = dyn_cast<RankedTensorType>(op.getResult().getType());
  if (!type || !isa_and_present<memref::AllocOp, memref::AllocaOp>(
                   buffer.getDefiningOp()))
    return;
  OpBuilder builder(op.getContext());
  builder.setInsertionPointAfter(op);
  auto copy = bufferization::AllocTensorOp::create(builder, op.getLoc(), type,
                                                   ValueRange(), op);
  op.getResult().replaceAllUsesExcept(copy, copy);
}

static SmallVector<Operation *> findOpsLeft(ModuleOp module) {
  return llvm::filter_to_vector(findSparseWork(module), [](Operation *op) {
    return !isa<UnrealizedConversionCastOp>(op);
  });
}

namespace {
struct ToLoopsPass : impl::ConvertSparseTensorsToLoopsPassBase<ToLoopsPass> {
  using Base::Base;

  static OpPassManager getFinishingPasses() {
    OpPassManager passes(ModuleOp::getOperationName());
    passes.addPass(createStorageSpecifierToLLVMPass());
    passes.addPass(createCanonicalizerPass());
    return passes;
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    OpPassManager passes = getFinishingPasses();
    addSparsifier(passes);
    passes.getDependentDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(lowerOps(module)))
      return signalPassFailure();
    passParts(module);
    reconcileUnrealizedCasts(findCasts(module));
    lowerBufferOps(module);
  }

  bool generate(Operation *op) {
    Location loc = op->getLoc();
    auto reason = op->getAttrOfType<StringAttr>(declinedAttrName);
    // One thread is faster in upstream's loops than in our kernels' searches.
    bool prefersLoops = device == Device::Host && fallback != Fallback::Error;
    if (prefersLoops || !lowerToArrays(op))
      return false;
    if (generated.insert(loc).second && explain && reason)
      emitRemark(loc, reason.getValue())
          << "; it runs as steps over its arrays";
    return true;
  }

  LogicalResult report(ArrayRef<Operation *> ops) {
    bool refused = false;
    reasons.clear();
    for (Operation *op : ops) {
      auto reason = op->getAttrOfType<StringAttr>(declinedAttrName);
      if (!reason || std::exchange(reasons[op->getLoc()], reason) == reason)
        continue;
      refused = fallback == Fallback::Error;
      if (refused)
        emitError(op->getLoc(), reason.getValue());
      else if (device == Device::CUDA)
        emitWarning(op->getLoc(), reason.getValue())
            << "; it runs as loops on the host";
      else if (explain)
        emitRemark(op->getLoc(), reason.getValue())
            << "; it runs as upstream's loops";
    }
    return failure(refused);
  }

  LogicalResult sparsify(ModuleOp side) {
    std::optional<CaughtError> error =
        catchError(&getContext(), [&]() -> LogicalResult {
          OpPassManager passes(ModuleOp::getOperationName());
          addSparsifier(passes);
          if (failed(runPipeline(passes, side)))
            return failure();
          reconcileUnrealizedCasts(findCasts(side));
          if (Operation *left = findOp(side, hasEncodedValue))
            return left->emitOpError("is left");
          return success();
        });
    if (!error)
      return success();
    InFlightDiagnostic refusal =
        emitError(error->loc, "no kernel runs this op, and upstream's "
                              "sparsifier cannot make loops of it");
    if (Attribute reason = reasons.lookup(error->loc))
      refusal.attachNote(error->loc) << cast<StringAttr>(reason).getValue();
    // An op that upstream passes over shows only as a cast that stays.
    if (StringRef message = error->message;
        message.contains("materialization") || message.ends_with("is left"))
      refusal.attachNote(error->loc)
          << "upstream has no rule for it. A sparse result must be zero where "
             "the inputs are, and start empty unless its entries are only "
             "scaled. Give the op a dense or an empty output, or compute it in "
             "a sparse_tensor.unary or binary";
    else
      refusal.attachNote(error->loc) << "upstream says: " << message;
    return refusal;
  }

  LogicalResult lowerOps(ModuleOp module) {
    module.walk([](bufferization::DeallocTensorOp op) {
      if (hasEncodedValue(op))
        op.erase();
    });
    generated.clear();
    lowerDescriptorCopies(module);
    mendInverseMaps(module);
    flattenBatches(module);
    for (Operation *op : findOpsLeft(module)) {
      requireWholeBlocks(op);
      if (auto loops = dyn_cast<linalg::LinalgOp>(op);
          loops && loops.hasDynamicShape())
        requireShapes(loops);
    }
    SmallVector<Operation *> ops = findOpsLeft(module);
    llvm::erase_if(ops, [&](Operation *op) {
      return answerQuery(op) || answerCast(op) || answerAssembly(op) ||
             generate(op);
    });
    if (device == Device::CUDA && !generated.empty())
      module.walk(copyHostBuffer);
    if (failed(report(ops)))
      return failure();
    if (ops.empty())
      return success();

    auto builder = OpBuilder::atBlockEnd(module.getBody());
    auto aside = ModuleOp::create(builder, module.getLoc());
    SymbolTable program(module), side(aside);
    SmallVector<HostFunction> functions;
    // Once its users have their copies, a producer may have no use left.
    for (Operation *op : llvm::reverse(ops)) {
      if (isOpTriviallyDead(op)) {
        op->erase();
        continue;
      }
      FailureOr<HostFunction> function = outline(op, program, side);
      if (failed(function))
        return failure();
      checkInsertions(function->function);
      foldUniformOperands(function->function);
      startFromIdentities(function->function);
      reorderOperands(function->function);
      moveEntries(function->function);
      functions.push_back(*function);
    }
    if (failed(sparsify(aside)))
      return failure();
    OpPassManager finishing = getFinishingPasses();
    addCopies(aside, functions);
    return failure(failed(runPipeline(finishing, aside)) ||
                   failed(merge(side, program)));
  }

  /// Why the importer has declined the op at each location.
  DenseMap<Location, Attribute> reasons;
  /// The locations of the ops that have become steps.
  DenseSet<Location> generated;
};
} // namespace
} // namespace mlir::sparse_gpu
