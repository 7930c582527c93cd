//===- LowerUserKernels.cpp - The ops that only users' kernels have -------===//

#include "Analysis/Search.h"
#include "Vectors.h"

#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Interfaces/VectorInterfaces.h"
#include "mlir/Pass/PassManager.h"
#include "sparse-gpu/Conversion/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPULOWERUSERKERNELSPASS
#include "sparse-gpu/Conversion/Passes.h.inc"

static OpPassManager buildSteps() {
  OpPassManager steps(gpu::GPUModuleOp::getOperationName());
  steps.addPass(createConvertVectorToSCFPass());
  steps.addPass(createConvertNVGPUToNVVMPass());
  steps.addPass(createConvertNVVMToLLVMPass());
  return steps;
}

static bool isTensorMap(Type type) {
  return isa<nvgpu::TensorMapDescriptorType>(type);
}

static bool needsSteps(Operation *op) {
  if (auto function = dyn_cast<FunctionOpInterface>(op))
    return llvm::any_of(function.getArgumentTypes(), isTensorMap);
  if (auto ptx = dyn_cast<NVVM::BasicPtxBuilderInterface>(op))
    return !ptx.hasIntrinsic();
  return isa<VectorTransferOpInterface>(op) ||
         isa_and_present<nvgpu::NVGPUDialect>(op->getDialect());
}

/// Whether a target asks for a version of PTX that cannot fence a tensor map.
static bool lacksFence(Attribute target) {
  auto nvvm = dyn_cast<NVVM::NVVMTargetAttr>(target);
  StringRef digits = nvvm ? nvvm.getFeatures().split("+ptx").second : "";
  unsigned version = 0;
  return digits.consumeInteger(10, version) || version < 83;
}

/// A descriptor's memory may have held another, which TMA may have cached.
static void fenceTensorMaps(gpu::GPUModuleOp module) {
  if (ArrayAttr targets = module.getTargetsAttr();
      targets && llvm::any_of(targets, lacksFence))
    return;
  for (auto kernel : module.getOps<gpu::GPUFuncOp>()) {
    auto builder = OpBuilder::atBlockBegin(&kernel.front());
    for (Value argument : kernel.getArguments())
      if (kernel.isKernel() && isTensorMap(argument.getType()))
        nvgpu::TmaFenceOp::create(builder, kernel.getLoc(), argument);
  }
}

/// `--convert-gpu-to-nvvm` does not know the type of a TMA descriptor.
static void takeTensorMapsAsPointers(gpu::GPUModuleOp module) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](nvgpu::TensorMapDescriptorType type) -> Type {
    return LLVM::LLVMPointerType::get(type.getContext());
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

static void passTensorMapsAsPointers(gpu::LaunchFuncOp launch) {
  OpBuilder builder(launch);
  for (OpOperand &operand : launch.getKernelOperandsMutable())
    if (isTensorMap(operand.get().getType()))
      operand.set(UnrealizedConversionCastOp::create(
                      builder, launch.getLoc(),
                      builder.getType<LLVM::LLVMPointerType>(), operand.get())
                      .getResult(0));
}

namespace {
struct LowerUserKernelsPass
    : impl::SparseGPULowerUserKernelsPassBase<LowerUserKernelsPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    buildSteps().getDependentDialects(registry);
    registry.insert<LLVM::LLVMDialect>();
  }

  void runOnOperation() override {
    for (Operation *op :
         findOps(getOperation(), llvm::IsaPred<gpu::GPUModuleOp>)) {
      if (!findOp(op, needsSteps))
        continue;
      auto module = cast<gpu::GPUModuleOp>(op);
      fenceTensorMaps(module);
      OpPassManager steps = buildSteps();
      if (failed(runPipeline(steps, module)))
        return signalPassFailure();
      takeTensorMapsAsPointers(module);
      simplifyVectors(module);
    }
    getOperation()->walk(passTensorMapsAsPointers);
  }
};
} // namespace
} // namespace mlir::sparse_gpu
