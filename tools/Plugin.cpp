//===- Plugin.cpp - The dialect and passes for stock mlir-opt -------------===//

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "sparse-gpu/IR/SparseGPU.h"
#include "sparse-gpu/Pipelines/Pipelines.h"
#include "sparse-gpu/Transforms/Passes.h"

using namespace mlir;

static void addDialect(DialectRegistry *registry) {
  registry->insert<sparse_gpu::SparseGPUDialect>();
  sparse_gpu::registerBufferizableOpInterfaceExternalModels(*registry);
}

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "SparseGPU", SPARSE_GPU_VERSION, addDialect};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "SparseGPU", SPARSE_GPU_VERSION,
          sparse_gpu::registerPassesAndPipelines};
}
