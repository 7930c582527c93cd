//===- LowerUserKernels.cpp - The ops that only users' kernels have -------===//

#include "Analysis/Search.h"
#include "Vectors.h"

#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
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
  return steps;
}

static bool needsSteps(Operation *op) {
  return isa<VectorTransferOpInterface>(op) ||
         isa_and_present<nvgpu::NVGPUDialect>(op->getDialect());
}

namespace {
struct LowerUserKernelsPass
    : impl::SparseGPULowerUserKernelsPassBase<LowerUserKernelsPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    buildSteps().getDependentDialects(registry);
  }

  void runOnOperation() override {
    if (!findOp(getOperation(), needsSteps))
      return;
    OpPassManager steps = buildSteps();
    if (failed(runPipeline(steps, getOperation())))
      return signalPassFailure();
    simplifyVectors(getOperation());
  }
};
} // namespace
} // namespace mlir::sparse_gpu
