//===- LowerGenerated.cpp - A pipeline on generated code alone ------------===//

#include "LowerGenerated.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Pass/Pass.h"
#include "sparse-gpu/IR/SparseGPU.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static SetVector<Operation *> findGenerated(SymbolTable &symbols) {
  SetVector<Operation *> found;
  symbols.getOp()->walk([&](Operation *op) {
    if (Attribute variants = op->getAttr(variantsAttrName))
      variants.walk<WalkOrder::PreOrder>([&](SymbolRefAttr name) {
        if (Operation *symbol = symbols.lookup(name.getRootReference()))
          found.insert(symbol);
        return WalkResult::skip();
      });
  });
  return found;
}

namespace {
struct LowerGeneratedPass
    : PassWrapper<LowerGeneratedPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerGeneratedPass)

  explicit LowerGeneratedPass(OpPassManager steps) : steps(std::move(steps)) {}

  StringRef getArgument() const override {
    return "sparse-gpu-lower-generated";
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    steps.getDependentDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    auto builder = OpBuilder::atBlockEnd(module.getBody());
    auto apart = ModuleOp::create(builder, module.getLoc());
    for (Operation *symbol : findGenerated(symbols)) {
      symbols.remove(symbol);
      symbol->moveBefore(apart.getBody(), apart.getBody()->end());
    }
    if (failed(runPipeline(steps, apart)))
      return signalPassFailure();

    // The lowering may have declared a function that the module has too.
    for (Operation &made : llvm::make_early_inc_range(*apart.getBody())) {
      auto function = dyn_cast<LLVM::LLVMFuncOp>(made);
      Operation *other =
          function ? symbols.lookup(function.getName()) : nullptr;
      if (!other) {
        made.moveBefore(apart);
      } else if (auto same = dyn_cast<LLVM::LLVMFuncOp>(other);
                 !same || !same.isExternal() ||
                 same.getFunctionType() != function.getFunctionType()) {
        other->emitError() << "generated code calls the C library's "
                           << function.getName()
                           << ", so this must be an llvm.func that declares "
                              "it, or have another name";
        return signalPassFailure();
      }
    }
    apart.erase();
  }

  OpPassManager steps;
};
} // namespace

std::unique_ptr<Pass>
sparse_gpu::createLowerGeneratedPass(OpPassManager steps) {
  return std::make_unique<LowerGeneratedPass>(std::move(steps));
}
