// A compiler that keeps its module to itself. Our passes take the sparse
// product, and its own passes and upstream's do everything else.

#include "mlir/Conversion/GPUCommon/GPUCommonPass.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/ExecutionEngine/CRunnerUtils.h"
#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "sparse-gpu-rt/Handles.h"
#include "sparse-gpu/Conversion/Passes.h"
#include "sparse-gpu/Pipelines/Pipelines.h"
#include "llvm/Support/TargetSelect.h"

#include <cstdio>

using namespace mlir;
using namespace mlir::sparse_gpu;

/// The largest element of A·x, negated by an op that only this compiler knows.
constexpr StringLiteral program = R"(
#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed),
                                posWidth = 32, crdWidth = 32}>
func.func @peak(%a: tensor<2x2xf32, #csr>, %x: tensor<2xf32>) -> f32
    attributes {llvm.emit_c_interface} {
  %zeros = arith.constant dense<0.0> : tensor<2xf32>
  %y = linalg.matvec ins(%a, %x : tensor<2x2xf32, #csr>, tensor<2xf32>)
                     outs(%zeros : tensor<2xf32>) -> tensor<2xf32>
  %zero = arith.constant dense<0.0> : tensor<f32>
  %all = linalg.reduce { arith.maximumf } ins(%y : tensor<2xf32>)
                       outs(%zero : tensor<f32>) dimensions = [0]
  %largest = tensor.extract %all[] : tensor<f32>
  %negated = "toy.negate"(%largest) : (f32) -> f32
  return %negated : f32
})";

namespace {
struct LowerToy : PassWrapper<LowerToy, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerToy)

  void runOnOperation() override {
    getOperation()->walk([](Operation *op) {
      if (op->getName().getStringRef() == "toy.negate")
        IRRewriter(op).replaceOpWithNewOp<arith::NegFOp>(op, op->getOperand(0));
    });
  }
};
} // namespace

static void addPasses(PassManager &passes) {
  passes.addPass(createConvertLinalgToSparseGPUPass({/*partial=*/true}));

  bufferization::OneShotBufferizePassOptions buffers;
  buffers.bufferizeFunctionBoundaries = true;
  buffers.functionBoundaryTypeConversion =
      bufferization::LayoutMapOption::IdentityLayoutMap;
  passes.addPass(bufferization::createOneShotBufferizePass(buffers));

  PartialPipelineOptions options;
  options.device = Device::Host;
  buildPartialPipeline(passes, options);

  passes.addPass(std::make_unique<LowerToy>());
  passes.addPass(createConvertLinalgToLoopsPass());
  passes.addPass(createSCFToControlFlowPass());
  passes.addPass(createGpuToLLVMConversionPass());
  passes.addPass(createReconcileUnrealizedCastsPass());
  passes.addPass(createSparseGPUAddExitsPass({Device::Host}));
}

int main() {
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry);
  context.allowUnregisteredDialects();
  auto module = parseSourceString<ModuleOp>(program, &context);
  PassManager passes(&context);
  addPasses(passes);
  if (!module || failed(passes.run(*module)))
    return 1;

  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::ExitOnError check;
  auto engine = check(ExecutionEngine::create(*module));
  using Vector = StridedMemRefType<float, 1>;
  auto peak = reinterpret_cast<float (*)(SgpuSpMat *, Vector *)>(
      check(engine->lookup("_mlir_ciface_peak")));

  int32_t offsets[] = {0, 2, 3}, columns[] = {0, 1, 1};
  float values[] = {1, 2, 3}, in[] = {10, 100};
  sgpu::Context host(SGPU_DEVICE_HOST);
  sgpu::SpMat a(host,
                SgpuCsr{SGPU_F32, SGPU_I32, 2, 2, 3, offsets, columns, values});
  Vector x = {in, in, 0, {2}, {1}};

  auto *call = host.ask<SgpuCall *>(sgpuCallBegin);
  float result = peak(a.get(), &x);
  sgpuCallEnd(call);
  sgpuCallRelease(call);
  host.synchronize();          // Throws if the program has failed.
  std::printf("%g\n", result); // -300
}
