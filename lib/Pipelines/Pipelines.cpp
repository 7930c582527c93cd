//===- Pipelines.cpp - From sparse_gpu to the LLVM dialect ----------------===//

#include "sparse-gpu/Pipelines/Pipelines.h"
#include "LowerGenerated.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/BufferizationToMemRef/BufferizationToMemRef.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "sparse-gpu/Conversion/Passes.h"
#include "sparse-gpu/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

/// Joining a run of `scf.if` ops, one at a time, would take cubic time.
static std::unique_ptr<Pass> createLinearCanonicalizer() {
  return createCanonicalizerPass(
      GreedyRewriteConfig()
          .setUseTopDownTraversal()
          .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Normal),
      {"(anonymous namespace)::CombineIfs"});
}

/// Rewrites the ops that have no direct form in LLVM or NVVM.
static void addExpansions(OpPassManager &pm) {
  OpPassManager &functions = pm.nest<func::FuncOp>();
  functions.addPass(createConvertLinalgToLoopsPass());
  functions.addPass(createConvertVectorToSCFPass());
  // Once for complex ops, and once for the real ones that they become.
  functions.addPass(createSparseGPUExpandMathPass());
  functions.addPass(createConvertComplexToStandardPass());
  functions.addPass(createSparseGPUExpandMathPass());
  // Rounding to bf16 would otherwise call a function that libgcc may lack.
  functions.addPass(
      math::createMathExtendToSupportedTypes({{"f16", "f80", "f128"}, "f32"}));
  functions.addPass(
      arith::createArithEmulateUnsupportedFloats({{"bf16"}, "f32"}));
  arith::ArithExpandOpsPassOptions expansions;
  expansions.includeBf16 = true;
  functions.addPass(arith::createArithExpandOpsPass(expansions));
  pm.addPass(createSparseGPULowerUserKernelsPass());
  pm.addPass(memref::createExpandStridedMetadataPass());
  pm.addPass(createLowerAffinePass());
  pm.addNestedPass<func::FuncOp>(createSparseGPULowerRegionsPass());
  pm.addPass(createSCFToControlFlowPass());
}

void sparse_gpu::buildPreparationPipeline(OpPassManager &pm,
                                          const PipelineOptions &options) {
  pm.addPass(createSparseGPURequireDimsPass());
  pm.addPass(createSparseGPUInlineStepsPass());
  pm.addPass(createConvertGPUToSparseGPUPass());
  if (options.prune)
    pm.addPass(createSparseGPUPruneConversionsPass());
  pm.addPass(createConvertLinalgToSparseGPUPass());
  pm.addPass(createConvertSparseTensorsToLoopsPass(
      {options.device, options.fallback, options.explain}));
  pm.addPass(createConvertElementwiseToLinalgPass());
  pm.addPass(createSparseGPUCheckPass());
  pm.addPass(
      createSparseGPUFuseEpiloguesPass({options.backend, options.explain}));
  pm.addNestedPass<func::FuncOp>(createSparseGPURequireInRangePass());
  pm.addNestedPass<func::FuncOp>(createConvertEntryMapsToLinalgPass());
  pm.addNestedPass<func::FuncOp>(createSparseGPUFuseDensePass());
  pm.addPass(createSparseGPUBufferizePass());
  if (options.validate)
    pm.addPass(createSparseGPUValidatePass());
  pm.addPass(createSparseGPUSelectPass(
      {options.device, options.backend, options.explain}));
  pm.addPass(createLinearCanonicalizer());
  pm.addNestedPass<func::FuncOp>(createSparseGPUSimplifyFreesPass());
  pm.addPass(createConvertBufferizationToMemRefPass());
  pm.addPass(memref::createExpandReallocPass());
  pm.addPass(createLinearCanonicalizer());
  if (options.backend != Backend::Library)
    pm.addPass(createSparseGPUFuseAttentionPass({options.explain}));
  pm.addPass(createGpuKernelOutliningPass());
}

void sparse_gpu::buildKernelPipeline(OpPassManager &pm,
                                     const PipelineOptions &options) {
  OpPassManager &kernels = pm.nest<gpu::GPUModuleOp>();
  kernels.addPass(createCSEPass());
  kernels.addPass(createConvertGpuOpsToNVVMOps());
  kernels.addPass(createReconcileUnrealizedCastsPass());
  pm.addPass(createSparseGPUCompileKernelsPass(
      {options.chip, options.format == BinaryFormat::Cubin}));
}

void sparse_gpu::buildLoweringPipeline(OpPassManager &pm,
                                       const PipelineOptions &options) {
  pm.addPass(createSparseGPUPackPass());
  pm.addPass(createSparseGPUPlaceBuffersPass({options.device}));
  pm.addPass(createSparseGPURequireApartPass({options.device}));
  pm.addPass(createSparseGPUFreezePass());
  pm.addNestedPass<func::FuncOp>(createSparseGPURequireShapesPass());
  pm.addPass(createSparseGPUFuseVectorsPass());
  pm.addPass(createSparseGPUGeneratePass(
      {options.device, options.chip, options.defer}));
  pm.addPass(createConvertLinalgToGemmPass({options.device}));
  pm.addNestedPass<func::FuncOp>(createConvertLinalgToKernelsPass());
  pm.addNestedPass<func::FuncOp>(createSparseGPUHoistPass());
  if (options.device == Device::CUDA)
    pm.addPass(createSparseGPUReplayLoopsPass({options.explain}));
  pm.addPass(createSparseGPULowerReplaysPass({options.device}));
  pm.addPass(createGpuKernelOutliningPass());
  addExpansions(pm);
  if (options.device == Device::CUDA)
    buildKernelPipeline(pm, options);
  pm.addPass(createConvertSparseGPUToLLVMPass({options.device}));
}

void sparse_gpu::buildSparseGPUPipeline(OpPassManager &pm,
                                        const PipelineOptions &options) {
  buildPreparationPipeline(pm, options);
  buildLoweringPipeline(pm, options);
}

void sparse_gpu::buildPartialPipeline(OpPassManager &pm,
                                      const PartialPipelineOptions &options) {
  pm.addPass(createSparseGPUCheckPass());
  pm.addPass(createConvertEntryMapsToLinalgPass());
  if (options.validate)
    pm.addPass(createSparseGPUValidatePass());
  pm.addPass(createSparseGPUSelectPass(
      {options.device, options.backend, options.explain}));
  if (options.backend != Backend::Library)
    pm.addPass(createSparseGPUFuseAttentionPass({options.explain}));
  pm.addPass(createSparseGPUPackPass());
  pm.addPass(createSparseGPUFreezePass());
  pm.addPass(createSparseGPUGeneratePass(
      {options.device, options.chip, options.defer}));
  pm.addPass(createSparseGPULowerReplaysPass({options.device}));

  OpPassManager generated(ModuleOp::getOperationName());
  addExpansions(generated);
  if (options.device == Device::CUDA)
    buildKernelPipeline(generated, options);
  else
    generated.addPass(createConvertSparseGPUToLLVMPass({options.device}));
  pm.addPass(createLowerGeneratedPass(std::move(generated)));
  pm.addPass(createConvertSparseGPUToLLVMPass(
      {options.device, /*partial=*/true, options.wait, options.memory}));
}

void sparse_gpu::registerPassesAndPipelines() {
  registerSparseGPUTransformsPasses();
  registerSparseGPUConversionPasses();
  PassPipelineRegistration<PipelineOptions>(
      "sparse-gpu-pipeline",
      "Lower a program to the LLVM dialect, runtime calls and GPU binaries",
      buildSparseGPUPipeline);
  PassPipelineRegistration<PartialPipelineOptions>(
      "sparse-gpu-partial-pipeline",
      "Lower only sparse_gpu ops to runtime calls, for other passes to finish",
      buildPartialPipeline);
}
