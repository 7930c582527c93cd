//===- Bufferize.cpp - Tensors become memrefs, freed after last use -------===//

#include "Analysis/Search.h"
#include "TensorCopies.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotModuleBufferize.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/IR/RegionGraphTraits.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "sparse-gpu/Analysis/BufferUses.h"
#include "sparse-gpu/Analysis/Regions.h"
#include "sparse-gpu/Transforms/Passes.h"
#include "llvm/ADT/SCCIterator.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUBUFFERIZEPASS
#include "sparse-gpu/Transforms/Passes.h.inc"

using namespace bufferization;

static constexpr StringLiteral temporaryAttrName = "sparse_gpu.temporary";

/// Whether there are tensors in a function; failure if one has an encoding.
static FailureOr<bool> hasTensors(func::FuncOp function) {
  bool found = false;
  WalkResult walk = function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    for (Type type : op == function ? TypeRange(function.getArgumentTypes())
                                    : TypeRange(op->getResults())) {
      found |= isa<TensorType>(type);
      if (auto tensor = dyn_cast<RankedTensorType>(type);
          tensor && tensor.getEncoding()) {
        op->emitError() << "cannot lower a tensor with an encoding, " << type
                        << "; run --convert-linalg-to-sparse-gpu and "
                           "--convert-sparse-tensors-to-loops";
        return WalkResult::interrupt();
      }
    }
    return WalkResult::advance();
  });
  if (walk.wasInterrupted())
    return failure();
  return found;
}

/// Keeps bufferization from writing over the caller's data.
static void protectArguments(func::FuncOp function) {
  StringRef writable = BufferizationDialect::kWritableAttrName;
  for (auto [position, type] : llvm::enumerate(function.getArgumentTypes()))
    if (function.isPublic() && isa<TensorType>(type) &&
        !function.getArgAttr(position, writable))
      function.setArgAttr(position, writable,
                          BoolAttr::get(function.getContext(), false));
}

static bool mayHoldMemory(Type type) {
  return isa<BaseMemRefType, nvgpu::TensorMapDescriptorType>(type) ||
         (isa<SparseGPUDialect>(type.getDialect()) && !isa<PackedType>(type));
}

/// The last op of a memref's block that uses it, or a view or descriptor
/// of it. Null if one of those may live on elsewhere, which with `callsKeep`
/// includes any callee.
static Operation *findLastUse(Value memref, bool callsKeep = false) {
  Operation *last = memref.getDefiningOp();
  llvm::SmallSetVector<Value, 8> holders;
  holders.insert(memref);
  for (size_t next = 0; next < holders.size(); ++next) {
    for (Operation *user : holders[next].getUsers()) {
      Operation *inBlock = last->getBlock()->findAncestorOpInBlock(*user);
      bool escapes = user->hasTrait<OpTrait::IsTerminator>() ||
                     isa<RegionBranchOpInterface, SetCsrPointersOp, SetValuesOp,
                         GetRawOp, ReleaseOp, memref::DeallocOp, gpu::DeallocOp,
                         memref::ExtractAlignedPointerAsIndexOp>(user);
      if (auto store = dyn_cast<memref::StoreOp>(user))
        escapes = mayHoldMemory(store.getValue().getType());
      if (!inBlock || escapes || (callsKeep && isa<CallOpInterface>(user)) ||
          mayRunLater(user, memref.getParentRegion()))
        return nullptr;
      if (last->isBeforeInBlock(inBlock))
        last = inBlock;
      for (Value result : user->getResults())
        if (mayHoldMemory(result.getType()) &&
            !isa<ConvertOp, GatherRowsOp, SortOp, TransposeOp>(user))
          holders.insert(result);
    }
  }
  return last;
}

static bool hasWorkThatMayRunLater(func::FuncOp function) {
  return findOp(function, [&](Operation *op) {
    return op != function && mayRunLater(op, &function.getBody());
  });
}

static bool hasLoopOfBranches(Region &region) {
  if (region.empty() || region.hasOneBlock())
    return false;
  for (auto part = llvm::scc_begin(&region.front()); !part.isAtEnd(); ++part)
    if (part.hasCycle())
      return true;
  return false;
}

/// Whether upstream's deallocation would refuse or misjudge an op. It takes a
/// returned memref for the caller's, and cannot see that a descriptor borrows
/// one.
static bool hidesOwnership(Operation *op) {
  auto isMemRef = llvm::IsaPred<BaseMemRefType>;
  if (llvm::any_of(op->getRegions(), hasLoopOfBranches))
    return true;
  if (auto function = dyn_cast<func::FuncOp>(op))
    return llvm::any_of(function.getResultTypes(), isMemRef);
  if (isa<CallOpInterface>(op))
    return llvm::any_of(op->getResultTypes(), isMemRef);
  if (isa<ToBufferOp>(op))
    return !findLastUse(op->getResult(0));
  return isa<DeallocOp, gpu::LaunchOp>(op) ||
         (!isa<MemoryEffectOpInterface, BufferizableOpInterface>(op) &&
          !op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() &&
          !op->hasTrait<OpTrait::IsTerminator>());
}

/// Flips the mark of every load and store. Done before and after
/// bufferization, that leaves it on the new ones.
static void flipAccesses(func::FuncOp function) {
  function.walk([&](Operation *op) {
    if (isa<memref::LoadOp, memref::StoreOp>(op) &&
        !op->removeAttr(elementAttrName))
      op->setAttr(elementAttrName, UnitAttr::get(op->getContext()));
  });
}

/// Marks each call that gives a function without a body tensors, and no memref.
static void markCalls(ModuleOp module) {
  SymbolTable symbols(module);
  module.walk([&](func::CallOp call) {
    auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
    if (callee && callee.isExternal() &&
        llvm::any_of(call.getOperandTypes(), llvm::IsaPred<TensorType>) &&
        llvm::none_of(call.getOperandTypes(), mayHoldMemory))
      call->setAttr(elementAttrName, UnitAttr::get(call.getContext()));
  });
}

/// Makes loops and branches carry contiguous memrefs. Upstream would work out a
/// layout for each, by a search that doubles with every loop and every choice.
static void carryBuffers(func::FuncOp function) {
  OpBuilder builder(function);
  auto getBufferType = [](Value tensor) {
    return getMemRefTypeWithStaticIdentityLayout(
        cast<TensorType>(tensor.getType()));
  };
  auto receive = [&](ValueRange values) {
    for (Value value : values) {
      if (!isa<TensorType>(value.getType()))
        continue;
      auto tensor = bufferization::ToTensorOp::create(builder, value.getLoc(),
                                                      value.getType(), value);
      value.replaceAllUsesExcept(tensor, tensor);
      value.setType(getBufferType(value));
    }
  };
  auto isControl = [](Operation *op) { return isLoop(op) || isChoice(op); };
  function.walk([&](Operation *op) {
    if (isControl(op) || isa<BranchOpInterface>(op) ||
        (op->hasTrait<OpTrait::IsTerminator>() &&
         isControl(op->getParentOp()))) {
      builder.setInsertionPoint(op);
      for (OpOperand &operand : op->getOpOperands())
        if (Value tensor = operand.get(); isa<TensorType>(tensor.getType()))
          operand.set(ToBufferOp::create(builder, op->getLoc(),
                                         getBufferType(tensor), tensor));
    }
    if (isControl(op)) {
      builder.setInsertionPointAfter(op);
      receive(op->getResults());
    }
    for (Region &region : op->getRegions()) {
      for (Block &block : region) {
        builder.setInsertionPointToStart(&block);
        if (isControl(op) || (op == function && !block.isEntryBlock()))
          receive(block.getArguments());
      }
    }
  });
}

/// Frees each remaining temporary buffer once no loop or branch carries it.
static LogicalResult freeByOwnership(func::FuncOp function,
                                     SymbolTableCollection &symbols) {
  StringRef manual = BufferizationDialect::kManualDeallocation;
  function.walk([&](Operation *op) {
    if (isa<memref::AllocOp, memref::DeallocOp, memref::ReallocOp, gpu::AllocOp,
            gpu::DeallocOp, bufferization::CloneOp>(op) &&
        !op->hasAttr(temporaryAttrName))
      op->setAttr(manual, UnitAttr::get(op->getContext()));
  });
  // Upstream refuses an op that has both memrefs and regions. It frees at the
  // end of a block, so it need not see who reads a buffer.
  SmallVector<UnrealizedConversionCastOp> screens;
  function.walk([&](Operation *op) {
    if (!isa<EpilogueOpInterface, MaskedAttentionGradOp, MaskedAttentionOp,
             ScoredAttentionGradOp, ScoredAttentionOp>(op))
      return;
    OpBuilder builder(op);
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isa<BaseMemRefType>(operand.get().getType()))
        continue;
      screens.push_back(UnrealizedConversionCastOp::create(
          builder, op->getLoc(), builder.getNoneType(), operand.get()));
      operand.set(screens.back().getResult(0));
    }
  });
  if (failed(deallocateBuffersOwnershipBased(function, {}, symbols)))
    return failure();
  for (UnrealizedConversionCastOp screen : screens) {
    screen->replaceAllUsesWith(screen.getInputs());
    screen.erase();
  }
  function.walk([&](Operation *op) { op->removeAttr(manual); });
  return success();
}

static FailureOr<Value> allocateTemporary(OpBuilder &builder, Location loc,
                                          MemRefType type, ValueRange sizes,
                                          unsigned alignment) {
  auto alloc = memref::AllocOp::create(builder, loc, type, sizes,
                                       builder.getI64IntegerAttr(alignment));
  alloc->setAttr(temporaryAttrName, builder.getUnitAttr());
  return alloc.getResult();
}

/// Frees a temporary buffer after its last use, if that is within its block.
static void freeLocalBuffers(func::FuncOp function, bool callsKeep) {
  function.walk([&](memref::AllocOp alloc) {
    Operation *last = alloc->hasAttr(temporaryAttrName)
                          ? findLastUse(alloc, callsKeep)
                          : nullptr;
    if (!last)
      return;
    OpBuilder builder(last->getNextNode());
    memref::DeallocOp::create(builder, alloc.getLoc(), alloc);
    alloc->removeAttr(temporaryAttrName);
  });
}

static LogicalResult bufferize(ModuleOp module) {
  SmallVector<func::FuncOp> functions;
  for (auto function : module.getOps<func::FuncOp>()) {
    FailureOr<bool> found = hasTensors(function);
    if (failed(found))
      return failure();
    if (*found) {
      protectArguments(function);
      functions.push_back(function);
    }
  }
  if (functions.empty())
    return success();

  // A buffer is freed after its last use, whatever the program asks for.
  module.walk([](DeallocTensorOp op) { op.erase(); });
  bool defers =
      llvm::any_of(module.getOps<func::FuncOp>(), hasWorkThatMayRunLater);
  bool hidden = defers;
  for (func::FuncOp function : functions)
    hidden = hidden || (!function->hasAttr(hostLoopsAttrName) &&
                        findOp(function, hidesOwnership));

  OneShotBufferizationOptions options;
  options.allocationFn = allocateTemporary;
  options.bufferizeFunctionBoundaries = true;
  options.setFunctionBoundaryTypeConversion(LayoutMapOption::IdentityLayoutMap);
  BufferizationState state;
  if (failed(copyTensors(module, options)))
    return failure();
  markCalls(module);
  llvm::for_each(functions, carryBuffers);
  llvm::for_each(functions, flipAccesses);
  if (failed(bufferizeModuleOp(module, options, state)))
    return failure();
  llvm::for_each(functions, flipAccesses);

  SymbolTableCollection symbols;
  for (func::FuncOp function : functions) {
    if (function.isExternal())
      continue;
    // Folding takes away the last casts between tensors and memrefs. A buffer
    // that a loop or a choice only hands on would be copied on return.
    RewritePatternSet patterns(module.getContext());
    scf::ForOp::getCanonicalizationPatterns(patterns, module.getContext());
    for (StringRef name :
         {scf::IfOp::getOperationName(), scf::IndexSwitchOp::getOperationName(),
          scf::WhileOp::getOperationName()})
      populateRegionBranchOpInterfaceCanonicalizationPatterns(patterns, name);
    (void)applyPatternsGreedily(function, std::move(patterns));
    freeLocalBuffers(function, defers);
    if (!hidden && !function->hasAttr(hostLoopsAttrName) &&
        failed(freeByOwnership(function, symbols)))
      return failure();
  }
  module.walk(
      [](memref::AllocOp alloc) { alloc->removeAttr(temporaryAttrName); });
  return success();
}

namespace {
struct BufferizePass : impl::SparseGPUBufferizePassBase<BufferizePass> {
  void runOnOperation() override {
    if (failed(bufferize(getOperation())))
      signalPassFailure();
  }
};
} // namespace
} // namespace mlir::sparse_gpu
