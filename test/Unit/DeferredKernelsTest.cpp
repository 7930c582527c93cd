//===- DeferredKernelsTest.cpp - Kernels that are compiled on first use ---===//

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "sparse-gpu-rt/Interop.h"
#include "sparse-gpu/Compiler/Compiler.h"
#include "sparse-gpu/Pipelines/Pipelines.h"

#include <gmock/gmock.h>

using namespace mlir;
using namespace mlir::sparse_gpu;

static constexpr StringLiteral program = R"(
!A = !sparse_gpu.sp_mat<?x?xf16, csr, i32>
!D = !sparse_gpu.dn_mat<?x64xf16>
!W = !sparse_gpu.packed<?x?xf16>
!M = memref<?x16xf16>
func.func @main(%a: !A, %x: !D, %y: !D, %w: !W, %b: !M, %c: !M) {
  sparse_gpu.spmm %a, %x, %y : !A, !D, !D
  sparse_gpu.attention %a, %x, %x, %x, %y : !A, !D, !D, !D, !D
  sparse_gpu.packed_dot %w, %b, %c : !W, !M, !M
  return
})";

/// The images of the program's kernels, as its LLVM dialect holds them.
static std::vector<std::string> listImages(bool defer) {
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry);
  auto module = parseSourceString<ModuleOp>(program, &context);
  PipelineOptions options;
  options.chip = Chip::SM90a;
  options.defer = defer;
  PassManager passes(&context);
  buildSparseGPUPipeline(passes, options);
  std::vector<std::string> images;
  if (module && succeeded(passes.run(*module)))
    module->walk([&](Operation *op) {
      auto value = op->getAttrOfType<StringAttr>("value");
      if (value && value.getValue().starts_with("//"))
        images.push_back(value.getValue().rtrim('\0').str());
    });
  return images;
}

TEST(DeferredKernelsTest, EachBecomesThePtxThatItWouldHaveBeen) {
  std::vector<std::string> late, early = listImages(/*defer=*/false);
  for (const std::string &image : listImages(/*defer=*/true)) {
    ASSERT_THAT(image, testing::StartsWith(SGPU_DEFERRED_KERNEL "sm_90a\n"));
    Artifact kernel = compile({image, "<kernel>", "", "chip=sm_90a"});
    EXPECT_EQ(kernel.diagnostics, "");
    late.push_back(StringRef(kernel.object).rtrim('\0').str());
  }
  ASSERT_GT(early.size(), 8U);
  EXPECT_TRUE(late == early);
}
