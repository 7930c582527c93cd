//===- DeferredKernels.cpp - Compiling a kernel when it first runs --------===//
//
// Of an op's variants, a program launches few, and none for a matrix that it
// sees only once.
//
//===----------------------------------------------------------------------===//

#include "CompileSteps.h"

#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "sparse-gpu-rt/Interop.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

std::string sparse_gpu::compileKernel(MLIRContext &context, StringRef image,
                                      const PipelineOptions &options) {
  context.disableMultithreading();
  auto module = parseSourceString<ModuleOp>(image, &context);
  PassManager passes(&context);
  passes.addPass(createSCFToControlFlowPass());
  buildKernelPipeline(passes, options);
  if (!module || failed(passes.run(*module)))
    return {};
  auto binary = *module->getOps<gpu::BinaryOp>().begin();
  return cast<gpu::ObjectAttr>(binary.getObjects()[0]).getObject().str();
}

void sparse_gpu::offerKernelCompiler() {
  sgpuSetKernelCompiler(
      [](const char *image, SgpuKernelReceiver receive, void *user) {
        StringRef chip = StringRef(image).split('\n').first.rsplit(' ').second;
        Artifact kernel =
            compileCached({image, "<kernel>", "", ("chip=" + chip).str()});
        receive(user, kernel.object.empty() ? nullptr : kernel.object.c_str(),
                kernel.diagnostics.c_str());
      });
}
