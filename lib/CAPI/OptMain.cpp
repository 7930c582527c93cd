//===- OptMain.cpp - The body of sparse-gpu-opt ---------------------------===//
//
// This is in the library so that the bundle holds MLIR only once.
//
//===----------------------------------------------------------------------===//

#include "Version.h"

#include "mlir/Conversion/Passes.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "sparse-gpu-c/Compiler.h"
#include "sparse-gpu/Pipelines/Pipelines.h"

using namespace mlir;

/// Upstream's general passes, those that run between ours in the pipeline, and
/// those that finish the partial one.
static void registerUpstreamPasses() {
  registerTransformsPasses();
  registerConvertBufferizationToMemRefPass();
  registerConvertComplexToStandardPass();
  registerConvertGpuOpsToNVVMOps();
  registerConvertVectorToSCF();
  registerGpuAsyncRegionPass();
  registerGpuKernelOutliningPass();
  registerGpuModuleToBinaryPass();
  registerGpuNVVMAttachTarget();
  registerGpuToLLVMConversionPass();
  registerLowerAffinePass();
  registerReconcileUnrealizedCastsPass();
  registerSCFToControlFlowPass();
  registerConvertElementwiseToLinalgPass();
  registerConvertLinalgToLoopsPass();
  arith::registerArithExpandOpsPass();
  bufferization::registerBufferDeallocationSimplificationPass();
  memref::registerExpandReallocPass();
  memref::registerExpandStridedMetadataPass();
}

int sgpuOptMain(int argc, char **argv) {
  sparse_gpu::setVersionText();
  registerUpstreamPasses();
  sparse_gpu::registerPassesAndPipelines();
  DialectRegistry registry;
  sparse_gpu::registerDialects(registry);
  return asMainReturnCode(MlirOptMain(
      argc, argv, "The optimizer of the sparse_gpu dialect\n", registry));
}
