//===- Bufferize.cpp - Tensors to memrefs, freed where they end -----------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotModuleBufferize.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "sparse-gpu/Transforms/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUBUFFERIZEPASS
#include "sparse-gpu/Transforms/Passes.h.inc"
} // namespace mlir::sparse_gpu

using namespace mlir;
using namespace mlir::bufferization;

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
                        << "; describe it with sparse_gpu.create_csr";
        return WalkResult::interrupt();
      }
    }
    return WalkResult::advance();
  });
  if (walk.wasInterrupted())
    return failure();
  return found;
}

/// Keeps the automatic passes away from the caller's data, and from buffers
/// that the program manages. One that it returns would be copied, if marked.
static void protectBuffers(func::FuncOp function) {
  Builder builder(function);
  StringRef writable = BufferizationDialect::kWritableAttrName;
  for (auto [position, type] : llvm::enumerate(function.getArgumentTypes()))
    if (function.isPublic() && isa<TensorType>(type) &&
        !function.getArgAttr(position, writable))
      function.setArgAttr(position, writable, builder.getBoolAttr(false));

  function.walk([&](Operation *op) {
    auto isMemRef = llvm::IsaPred<BaseMemRefType>;
    bool allocates =
        hasEffect<MemoryEffects::Allocate>(op) &&
        llvm::any_of(op->getResultTypes(), isMemRef) &&
        llvm::none_of(op->getUsers(), llvm::IsaPred<func::ReturnOp>);
    bool frees = hasEffect<MemoryEffects::Free>(op) &&
                 llvm::any_of(op->getOperandTypes(), isMemRef);
    if (allocates || frees)
      op->setAttr(BufferizationDialect::kManualDeallocation,
                  builder.getUnitAttr());
  });
}

namespace {
struct BufferizePass
    : sparse_gpu::impl::SparseGPUBufferizePassBase<BufferizePass> {
  void runOnOperation() override {
    if (failed(bufferize(getOperation())))
      signalPassFailure();
  }

  static LogicalResult bufferize(ModuleOp module) {
    SmallVector<func::FuncOp> functions;
    for (auto function : module.getOps<func::FuncOp>()) {
      FailureOr<bool> found = hasTensors(function);
      if (failed(found))
        return failure();
      if (*found) {
        protectBuffers(function);
        functions.push_back(function);
      }
    }
    if (functions.empty())
      return success();

    OneShotBufferizationOptions options;
    options.bufferizeFunctionBoundaries = true;
    options.allowReturnAllocsFromLoops = true;
    options.setFunctionBoundaryTypeConversion(
        LayoutMapOption::IdentityLayoutMap);
    BufferizationState state;
    if (failed(runOneShotModuleBufferize(module, options, state)))
      return failure();

    SymbolTableCollection symbols;
    for (func::FuncOp function : functions) {
      if (function.isExternal())
        continue;
      // Folding takes away the last casts between tensors and memrefs.
      (void)applyPatternsGreedily(function, FrozenRewritePatternSet());
      if (failed(deallocateBuffersOwnershipBased(function, {}, symbols)))
        return failure();
    }
    return success();
  }
};
} // namespace
