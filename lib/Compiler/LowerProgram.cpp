//===- LowerProgram.cpp - Running the pipeline, and showing its stages ----===//

#include "CompileSteps.h"
#include "EntryArrays.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

namespace {
/// The passes named here all run on the whole module, and so on one thread.
struct StageInstrumentation : PassInstrumentation {
  explicit StageInstrumentation(StageObserver observe) : observe(observe) {}

  void runBeforePass(Pass *pass, Operation *op) override {
    show(llvm::StringSwitch<StringRef>(pass->getArgument())
             .Case("symbol-dce", "input")
             .Case("sparse-gpu-check", "imported")
             .Case("sparse-gpu-bufferize", "fused")
             .Case("sparse-gpu-pack", "selected")
             .Case("sparse-gpu-compile-kernels", "nvvm")
             .Default(""),
         op);
  }

  void runAfterPass(Pass *pass, Operation *op) override {
    show(llvm::StringSwitch<StringRef>(pass->getArgument())
             .Case("sparse-gpu-generate", "generated")
             .Case("convert-sparse-gpu-to-llvm", "llvm")
             .Default(""),
         op);
    if (pass->getArgument() == "sparse-gpu-compile-kernels")
      op->walk([&](gpu::BinaryOp binary) { showPTX(binary); });
  }

  void show(StringRef stage, Operation *op) const {
    if (stage.empty())
      return;
    std::string text;
    llvm::raw_string_ostream out(text);
    op->print(out);
    observe(stage, text);
  }

  void showPTX(gpu::BinaryOp binary) const {
    for (auto object : binary.getObjects().getAsRange<gpu::ObjectAttr>())
      if (object.getFormat() == gpu::CompilationTarget::Assembly)
        observe(("ptx:" + binary.getName()).str(),
                object.getObject().getValue().rtrim('\0'));
  }

  StageObserver observe;
};
} // namespace

std::unique_ptr<llvm::Module>
sparse_gpu::lowerProgram(ModuleOp module, const PipelineOptions &options,
                         llvm::LLVMContext &llvmContext,
                         function_ref<LogicalResult(ModuleOp)> describe,
                         StageObserver observe) {
  PassManager preparation(module.getContext()), lowering(module.getContext());
  preparation.addPass(createSymbolDCEPass());
  buildPreparationPipeline(preparation, options);
  buildLoweringPipeline(lowering, options);
  if (observe)
    for (PassManager *passes : {&preparation, &lowering})
      passes->addInstrumentation(
          std::make_unique<StageInstrumentation>(observe));
  SmallVector<std::pair<StringAttr, FunctionType>> entries;
  for (auto function : module.getOps<func::FuncOp>())
    if (function.isPublic())
      entries.emplace_back(function.getSymNameAttr(),
                           function.getFunctionType());
  if (failed(preparation.run(module)) || failed(checkExternalTypes(module)))
    return nullptr;
  for (auto [name, written] : entries)
    if (failed(passArrays(module.lookupSymbol<func::FuncOp>(name), written)))
      return nullptr;
  OwningOpRef<ModuleOp> flat = cloneInlined(module);
  if (!flat || failed(describe(*flat)) || failed(lowering.run(module)))
    return nullptr;
  return translateModuleToLLVMIR(module, llvmContext);
}
