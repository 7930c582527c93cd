//===- ToLLVM.cpp - Host code to the LLVM dialect -------------------------===//

#include "Analysis/Search.h"
#include "HostMath.h"
#include "Partial.h"
#include "RuntimePattern.h"
#include "Vectors.h"

#include "mlir/Conversion/ConvertToLLVM/ToLLVMInterface.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMPass.h"
#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "sparse-gpu/Conversion/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_CONVERTSPARSEGPUTOLLVMPASS
#include "sparse-gpu/Conversion/Passes.h.inc"

static bool lacksFunction(Operation *op) {
  return isa<gpu::AsyncOpInterface, AllocScratchOp, CastOp, FreeScratchOp,
             RequireOp, nvgpu::TmaCreateDescriptorOp>(op) &&
         !op->getParentOfType<FunctionOpInterface>();
}

/// Reports the first op that is not in the LLVM dialect.
static LogicalResult checkLowered(ModuleOp module) {
  auto isCast = llvm::IsaPred<UnrealizedConversionCastOp>;
  Operation *other = findOp<WalkOrder::PreOrder>(module, [&](Operation *op) {
    return op != module && !isCast(op) && !isa<gpu::BinaryOp>(op) &&
           !isa_and_present<LLVM::LLVMDialect>(op->getDialect());
  });
  // A cast is usually only a sign of another op that is left.
  if (Operation *left = other ? other : findOp(module, isCast))
    return emitError(left->getLoc())
           << "'" << left->getName() << "' op cannot be lowered to LLVM";
  return success();
}

/// Adds the lowering of every loaded dialect that has one.
static void addUpstream(ConversionTarget &target, LLVMTypeConverter &converter,
                        RewritePatternSet &patterns) {
  target.addLegalDialect<LLVM::LLVMDialect>();
  target.addLegalOp<gpu::GPUModuleOp>();
  target.markOpRecursivelyLegal<gpu::GPUModuleOp>();
  for (Dialect *dialect : patterns.getContext()->getLoadedDialects())
    if (auto *upstream = dyn_cast<ConvertToLLVMPatternInterface>(dialect))
      upstream->populateConvertToLLVMConversionPatterns(target, converter,
                                                        patterns);
}

namespace {
struct ToLLVMPass : impl::ConvertSparseGPUToLLVMPassBase<ToLLVMPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry
        .insert<arith::ArithDialect, func::FuncDialect, LLVM::LLVMDialect>();
    registerConvertToLLVMDependentDialectLoading(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (Operation *op = findOp(module, lacksFunction)) {
      op->emitOpError() << "must be inside a function to be lowered";
      return signalPassFailure();
    }
    if (!partial) {
      if (failed(callMathLibrary(module)))
        return signalPassFailure();
      simplifyVectors(module);
    }
    MLIRContext *context = &getContext();
    LLVMTypeConverter converter(context);
    converter.addConversion([&](Type type) -> std::optional<Type> {
      if (isa<SparseGPUDialect>(type.getDialect()) ||
          isa<gpu::AsyncTokenType, nvgpu::TensorMapDescriptorType>(type))
        return LLVM::LLVMPointerType::get(context);
      return std::nullopt;
    });
    nvgpu::populateCommonGPUTypeAndAttributeConversions(converter);

    ConversionTarget target(*context);
    RewritePatternSet patterns(context);
    RuntimeModule runtime(module, device, partial);
    if (partial) {
      IsOurs isOurs = {memory};
      target.markUnknownOpDynamicallyLegal(
          [=](Operation *op) { return !isOurs(op); });
      separateFromOtherOps(module, runtime, isOurs, wait);
    } else {
      addUpstream(target, converter, patterns);
    }
    RuntimePatterns ours = {patterns, converter, runtime};
    addArrayPatterns(ours);
    addAttentionPatterns(ours);
    addDescriptorPatterns(ours);
    addEntryPatterns(ours);
    addMaskPatterns(ours);
    addProductPatterns(ours);
    addSolvePatterns(ours);
    addSpGEMMPatterns(ours);
    addDotPatterns(ours);
    addGPUPatterns(ours);
    addLaunchPatterns(ours);

    // A pattern that has said why it failed needs no vaguer error after it.
    bool refused = false;
    ScopedDiagnosticHandler watcher(context, [&](Diagnostic &diagnostic) {
      refused |= diagnostic.getSeverity() == DiagnosticSeverity::Error;
      return failure();
    });
    // The fold of memref.extract_strided_metadata makes constants behind the
    // driver's back, which then stay.
    ConversionConfig config;
    config.foldingMode = DialectConversionFoldingMode::AfterPatterns;
    if (failed(applyPartialConversion(module, target, std::move(patterns),
                                      config)) ||
        refused)
      return signalPassFailure();
    if (partial)
      replaceDescriptorTypes(module);
    SmallVector<UnrealizedConversionCastOp> casts;
    module.walk([&](UnrealizedConversionCastOp op) { casts.push_back(op); });
    reconcileUnrealizedCasts(casts);
    if (!partial && failed(checkLowered(module)))
      return signalPassFailure();
    runtime.finish();
  }
};
} // namespace
} // namespace mlir::sparse_gpu
